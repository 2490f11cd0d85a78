cmake_minimum_required(VERSION 4.4)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE} CACHE STRING "")
endif()
project(fabricprobe VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Prometheus exporter that measures RDMA bandwidth between cluster nodes")

option(FABRICPROBE_TESTS "Build the tests and the fleet simulator" OFF)
set(FABRICPROBE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

add_subdirectory(probe)
add_subdirectory(exporter)
add_subdirectory(packaging)
if(FABRICPROBE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
