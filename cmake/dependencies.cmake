find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(ibverbs REQUIRED IMPORTED_TARGET libibverbs librdmacm)
pkg_check_modules(mad REQUIRED IMPORTED_TARGET libibmad libibumad)
pkg_check_modules(crypt REQUIRED IMPORTED_TARGET libcrypt)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(netlink REQUIRED IMPORTED_TARGET libnl-genl-3.0)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

find_library(CSV_LIBRARY csv REQUIRED)

# Header-only, with no usable CMake package on Debian.
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_path(RESTINIO_INCLUDE_DIR restinio/all.hpp REQUIRED)
find_library(HTTP_PARSER_LIBRARY http_parser REQUIRED)

add_library(asio INTERFACE)
target_include_directories(asio SYSTEM INTERFACE ${ASIO_INCLUDE_DIR})
target_link_libraries(asio INTERFACE OpenSSL::SSL Threads::Threads)
# g++ does not see that Asio's coroutine frames are freed by the allocator that made them.
target_compile_options(asio INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)

if(FABRICPROBE_SANITIZE MATCHES thread)
  # Asio has fences, which TSan ignores. It would report too much for that, never too little.
  target_compile_options(asio INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

add_library(restinio INTERFACE)
target_include_directories(restinio SYSTEM INTERFACE ${RESTINIO_INCLUDE_DIR})
# Its own `expected` is the only one that it compiles with.
target_compile_definitions(restinio INTERFACE nsel_CONFIG_SELECT_EXPECTED=nsel_EXPECTED_NONSTD)
target_link_libraries(restinio INTERFACE asio fmt::fmt ${HTTP_PARSER_LIBRARY})

# Only its headers are used. The driver is loaded at run time.
if(NOT CUDA_INCLUDE_DIR)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND)
    set(CUDA_INCLUDE_DIR ${CUDAToolkit_INCLUDE_DIRS})
  endif()
endif()
if(NOT CUDA_INCLUDE_DIR)
  message(NOTICE "No CUDA Toolkit 12 or later was found, so this build cannot probe GPU memory.")
endif()
