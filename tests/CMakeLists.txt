find_package(GTest REQUIRED)
add_custom_target(unit_tests)

# The tests of one folder under unit/ make one program. Their own code is not worth optimising.
function(fabricprobe_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS unit/${name}/*.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock_main)
  target_compile_options(${name}_test PRIVATE -O0 -U_FORTIFY_SOURCE)
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

fabricprobe_unit_tests(base base)
fabricprobe_unit_tests(hardware hardware)
fabricprobe_unit_tests(membership membership)
fabricprobe_unit_tests(config config)
fabricprobe_unit_tests(diagnosis diagnosis)
fabricprobe_unit_tests(probe measure)
fabricprobe_unit_tests(decisions node)
fabricprobe_unit_tests(control serve)
fabricprobe_unit_tests(report serve)
fabricprobe_unit_tests(sweep sweep node)
fabricprobe_unit_tests(present present)
fabricprobe_unit_tests(check check)

add_executable(made_up_report browser/made_up_report.cpp)
target_link_libraries(made_up_report PRIVATE present)

# Under a sanitizer it would take minutes, and its memory figures would mean nothing.
if(NOT FABRICPROBE_SANITIZE)
  add_subdirectory(sim)
endif()

if(CUDAToolkit_FOUND AND NOT FABRICPROBE_SANITIZE)
  add_library(fake_driver MODULE gpu/fake_driver.cpp)
  target_include_directories(fake_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(NOT FABRICPROBE_SANITIZE)
  add_library(verbs_double MODULE double/verbs.cpp)
endif()

# Compiled in every build, so that it keeps up with the code. Only tests/fuzz/run links it.
add_library(fuzz_targets OBJECT fuzz/fuzz.cpp)
target_link_libraries(fuzz_targets PUBLIC report sweep)
if(FABRICPROBE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
else()
  target_compile_options(fuzz_targets PRIVATE -O0 -U_FORTIFY_SOURCE)
endif()
