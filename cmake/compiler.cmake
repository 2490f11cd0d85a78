# Clang only runs the fuzzers, with GCC's library. The cross compiler for arm64 may be a release behind.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16 AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "GCC 16 or later is needed, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -D_FORTIFY_SOURCE=2")

# Options are passed in structs with designated initialisers, where a field left out means its default.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong)
# It warns of private types in coroutine frames, but only because a module's sources are included as one unit.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
add_link_options(-Wl,-z,relro,-z,now,--as-needed)

if(FABRICPROBE_SANITIZE)
  add_compile_options(-fsanitize=${FABRICPROBE_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  # Checks at every pointer take a third of the build's time. ASan reports a null pointer by itself.
  add_compile_options(-fno-sanitize=null,alignment -fno-stack-protector
                      $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  add_link_options(-fsanitize=${FABRICPROBE_SANITIZE})
endif()
