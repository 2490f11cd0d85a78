# The layers, from the bottom up. A module may include only those that stand before it in this file.

# config: what the operator writes.
fabricprobe_module(config/hosts hardware nlohmann_json::nlohmann_json ${CSV_LIBRARY})
fabricprobe_module(config/neighbors base nlohmann_json::nlohmann_json)
fabricprobe_module(config/settings hosts neighbors yaml-cpp OpenSSL::Crypto)

# neighbor_reader: the separate program that asks lldpd and InfiniBand switches.
fabricprobe_module(neighbor_reader neighbors PkgConfig::mad)

# core: all decisions. It does no I/O and is told the time, so the fleet simulator runs it as it ships.
fabricprobe_module(core/verdict measure)
fabricprobe_module(core/schedule hosts verdict)
fabricprobe_module(core/admission base)
fabricprobe_module(core/diagnosis schedule)
fabricprobe_module(core/node admission diagnosis settings)
fabricprobe_module(core/sweep diagnosis)
fabricprobe_module(core/messages diagnosis)

# host: this machine's ports, files and threads.
fabricprobe_module(host/threads hardware asio)
fabricprobe_module(host/ports node)
fabricprobe_module(host/watch ports threads)
fabricprobe_module(host/setup ports)
fabricprobe_module(host/state messages setup)
fabricprobe_module(host/gpu_helper gpu messages)

# peer: talking to other nodes, and probing with them.
fabricprobe_module(peer/meeting messages node threads)
fabricprobe_module(peer/channel meeting ports)
fabricprobe_module(peer/session channel gpu_helper setup watch)

# report: what users read.
fabricprobe_module(report/node_status state PkgConfig::prometheus)
target_compile_definitions(node_status PRIVATE FABRICPROBE_VERSION="${PROJECT_VERSION}"
                           FABRICPROBE_GPU_SUPPORT=$<IF:$<BOOL:${CUDA_INCLUDE_DIR}>,true,false>)
fabricprobe_module(report/check_report node_status sweep)
fabricprobe_module(report/fleet_status node_status)

# serve and check: the two long-running commands.
fabricprobe_module(serve/web setup restinio PkgConfig::crypt)
fabricprobe_module(serve/service node_status session web)
fabricprobe_module(check/sweeper meeting sweep)
fabricprobe_module(check check_report session sweeper)

# cli: the short commands, and the flags of all.
fabricprobe_module(cli/commands channel fleet_status gpu_helper web)
fabricprobe_module(cli/flags check commands service CLI11::CLI11)

# These are mostly library templates that run once or wait on the network. -O2 doubles their build time.
foreach(module channel check commands flags fleet_status gpu_helper neighbor_reader neighbors service session settings state threads watch web)
  target_compile_options(${module} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

add_executable(fabricprobe main.cpp)
target_link_libraries(fabricprobe PRIVATE flags)
add_executable(fabricprobe-neighbors neighbors_main.cpp)
target_link_libraries(fabricprobe-neighbors PRIVATE neighbor_reader CLI11::CLI11)
target_compile_options(fabricprobe-neighbors PRIVATE $<$<CONFIG:Release>:-O1>)
foreach(program fabricprobe fabricprobe-neighbors)
  # Nodes have an older C++ library than the compiler's.
  target_link_options(${program} PRIVATE -static-libstdc++)
endforeach()
set_target_properties(fabricprobe fabricprobe-neighbors PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
