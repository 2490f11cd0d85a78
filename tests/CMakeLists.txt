find_package(GTest REQUIRED)

# One program and one unit, as for a library. Its own code is not worth optimising.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE neighbor_reader service GTest::gmock_main)
target_compile_options(unit_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_compile_definitions(unit_tests PRIVATE FABRICPROBE_GOLDEN_FILES="${CMAKE_CURRENT_SOURCE_DIR}/golden")
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
foreach(shard 0 1)
  add_test(NAME unit.${shard} COMMAND unit_tests --gtest_brief=1)
  set_tests_properties(unit.${shard} PROPERTIES TIMEOUT 600 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${shard}")
endforeach()

add_executable(made_up_report browser/made_up_report.cpp)
target_link_libraries(made_up_report PRIVATE report)

# Under a sanitizer it would take minutes, and its memory figures would mean nothing.
if(NOT FABRICPROBE_SANITIZE)
  add_subdirectory(sim)
endif()

if(CUDA_INCLUDE_DIR AND NOT FABRICPROBE_SANITIZE)
  add_library(fake_driver MODULE gpu/fake_driver.cpp gpu/fake_mlx5.cpp)
  target_include_directories(fake_driver PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(fake_driver SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endif()

if(NOT FABRICPROBE_SANITIZE)
  file(GLOB verbs_double_sources CONFIGURE_DEPENDS double/*.cpp)
  add_library(verbs_double MODULE ${verbs_double_sources})
  set_target_properties(verbs_double PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_executable(lab_job lab/job.cpp)
  target_link_libraries(lab_job PRIVATE PkgConfig::ibverbs)
endif()

# Compiled in every build, so that it keeps up with the code. Only tests/fuzz/run links it.
add_library(fuzz_targets OBJECT fuzz/fuzz.cpp)
target_link_libraries(fuzz_targets PUBLIC neighbor_reader report)
if(FABRICPROBE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
else()
  target_compile_options(fuzz_targets PRIVATE -O0 -U_FORTIFY_SOURCE)
endif()
