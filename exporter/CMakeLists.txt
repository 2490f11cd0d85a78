# The libraries are as large as the programs allow. The reader of switches needs the first two alone, the simulator
# replaces `threads`, and the unit tests leave out `cli`.
fabricprobe_library(neighbors base nlohmann_json::nlohmann_json)
fabricprobe_library(neighbor_reader neighbors PkgConfig::mad)
fabricprobe_library(core probe neighbors yaml-cpp OpenSSL::Crypto ${CSV_LIBRARY})
fabricprobe_library(report core PkgConfig::prometheus)
fabricprobe_library(threads probe asio)
fabricprobe_library(meeting core threads)
fabricprobe_library(service meeting report restinio PkgConfig::crypt)
fabricprobe_library(cli service CLI11::CLI11)
target_compile_definitions(report PRIVATE FABRICPROBE_VERSION="${PROJECT_VERSION}"
                           FABRICPROBE_GPU_SUPPORT=$<IF:$<BOOL:${CUDA_INCLUDE_DIR}>,true,false>)
# These are mostly library templates that run once or wait on the network. -O2 doubles their build time.
foreach(library neighbors neighbor_reader threads service cli)
  # At that level g++ takes the move of a std::expected for a read of its other member.
  target_compile_options(${library} PRIVATE $<$<CONFIG:Release>:-O1> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endforeach()

# The layers, from the bottom up. A module may include only those that stand before it in this file.

# config: what the operator writes.
fabricprobe_module(config/hosts core)
fabricprobe_module(config/neighbors neighbors)
fabricprobe_module(config/settings core)

# neighbor_reader: the separate program that asks lldpd and InfiniBand switches.
fabricprobe_module(neighbor_reader neighbor_reader)

# core: all decisions. It does no I/O and is told the time, so the fleet simulator runs it as it ships.
fabricprobe_module(core/verdict core)
fabricprobe_module(core/schedule core)
fabricprobe_module(core/admission core)
fabricprobe_module(core/diagnosis core)
fabricprobe_module(core/node core)
fabricprobe_module(core/sweep core)
fabricprobe_module(core/messages core)

# host: this machine's ports, files and threads.
fabricprobe_module(host/threads threads)
fabricprobe_module(host/ports report)
fabricprobe_module(host/watch service)
fabricprobe_module(host/setup report)
fabricprobe_module(host/state report)
fabricprobe_module(host/gpu_helper service)

# peer: talking to other nodes, and probing with them.
fabricprobe_module(peer/meeting meeting)
fabricprobe_module(peer/channel service)
fabricprobe_module(peer/session service)

# report: what users read.
fabricprobe_module(report/node_status report)
fabricprobe_module(report/check_report report)
fabricprobe_module(report/fleet_status report)

# serve and check: the two long-running commands.
fabricprobe_module(serve/web service)
fabricprobe_module(serve/service service)
fabricprobe_module(check/sweeper meeting)
fabricprobe_module(check service)

# cli: the short commands, and the flags of all.
fabricprobe_module(cli/commands cli)
fabricprobe_module(cli/flags cli)

add_executable(fabricprobe main.cpp)
target_link_libraries(fabricprobe PRIVATE cli)
add_executable(fabricprobe-neighbors neighbors_main.cpp)
target_link_libraries(fabricprobe-neighbors PRIVATE neighbor_reader CLI11::CLI11)
target_compile_options(fabricprobe-neighbors PRIVATE $<$<CONFIG:Release>:-O1>)
foreach(program fabricprobe fabricprobe-neighbors)
  # Nodes have an older C++ library than the compiler's.
  target_link_options(${program} PRIVATE -static-libstdc++)
endforeach()
set_target_properties(fabricprobe fabricprobe-neighbors PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
