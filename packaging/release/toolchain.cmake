# make-sysroot copies this beside the compiler and the sysroot that it has made.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR @MACHINE@)
set(CMAKE_C_COMPILER ${CMAKE_CURRENT_LIST_DIR}/tools/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/tools/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++)
set(CMAKE_SYSROOT ${CMAKE_CURRENT_LIST_DIR}/sysroot)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib64/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)
set(CMAKE_SKIP_RPATH ON)

# The host's libibverbs has a libnl of its own, which must not meet the one that is linked in.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libgcc -static-libstdc++ -Wl,--exclude-libs,ALL,--gc-sections")
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT "-ldl -pthread")

set(CUDA_INCLUDE_DIR ${CMAKE_SYSROOT}/usr/include/cuda)
set(FABRICPROBE_BUNDLED_LICENSES ${CMAKE_CURRENT_LIST_DIR}/licenses)
