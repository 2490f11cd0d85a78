fabricprobe_module(membership hardware nlohmann_json::nlohmann_json)
fabricprobe_module(config membership hardware yaml-cpp OpenSSL::Crypto)

# These decide. They do no I/O, and the fleet simulator runs them as they are.
fabricprobe_module(verdict measure)
fabricprobe_module(schedule membership verdict)
fabricprobe_module(admission base)
fabricprobe_module(diagnosis schedule)
fabricprobe_module(node admission config diagnosis)

fabricprobe_module(wire node)
fabricprobe_module(local node)
fabricprobe_module(io hardware asio)
fabricprobe_module(control io local wire)
fabricprobe_module(gpu_process gpu wire)
fabricprobe_module(session control gpu_process)
fabricprobe_module(report node wire PkgConfig::prometheus)
target_compile_definitions(report PRIVATE FABRICPROBE_VERSION="${PROJECT_VERSION}")
fabricprobe_module(sweep diagnosis)
fabricprobe_module(present report sweep)
fabricprobe_module(web local restinio PkgConfig::crypt)
fabricprobe_module(serve report session web)
fabricprobe_module(commands control gpu_process report web)
fabricprobe_module(check commands present session)
fabricprobe_module(cli check commands serve CLI11::CLI11)

# These are mostly library templates that run once or wait on the network. -O2 doubles their build time.
foreach(module check cli commands config control gpu_process io serve session web)
  target_compile_options(${module} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

add_executable(fabricprobe main.cpp)
target_link_libraries(fabricprobe PRIVATE cli)
set_target_properties(fabricprobe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
