#!/usr/bin/env bats
# The arm64 files of scripts/release, under QEMU's user emulation with Debian 11's libraries.

load ../packaging/roots
load ../double/common

setup_file() {
  "$SOURCE/scripts/install-deps" systems test
  "$SOURCE/scripts/release" aarch64
  export QEMU_LD_PREFIX=$BATS_FILE_TMPDIR/root
  mkdir "$QEMU_LD_PREFIX"
  use_debian "$BATS_FILE_TMPDIR/debian" bullseye arm64
  # Its security archive lists files that are gone.
  sed --in-place /security/d "$BATS_FILE_TMPDIR/debian/sources.list"
  unpack_into "$QEMU_LD_PREFIX" libc6 libibverbs1 librdmacm1 libnl-3-200 libnl-route-3-200 libgcc-s1
  dpkg-deb --extract "$DIST"/*_arm64.deb "$QEMU_LD_PREFIX"
}

@test "ports and serve run, with pages of 4 KiB and of 64 KiB" {
  [[ $(rpm --dbpath "$BATS_TEST_TMPDIR" --query --package --queryformat '%{ARCH}' "$DIST"/*.aarch64.rpm) == aarch64 ]]
  fleet_make 1
  for page in 4096 65536; do
    program=(env -u LD_PRELOAD qemu-aarch64 -p "$page" "$QEMU_LD_PREFIX/usr/bin/fabricprobe")
    on_node n1 "${program[@]}" ports --config "$FLEET/config.yaml" | grep mlx5_7
    printf '#!/bin/sh\nexec %s "$@"\n' "${program[*]}" >"$FLEET/emulated"
    chmod +x "$FLEET/emulated"
    start_node n1 "$FLEET/emulated"
    ask_node n1 /metrics | grep 'port_up.*mlx5_7.* 1$'
    stop_node n1
  done
}

@test "the unit tests pass" {
  folder=$SOURCE/build-release/aarch64
  cmake -S /usr/src/googletest -B "$folder/googletest" -G Ninja --toolchain "$folder/toolchain.cmake" \
    --install-prefix "$folder/sysroot/usr" -DCMAKE_INSTALL_LIBDIR=lib64
  cmake --build "$folder/googletest" --target install
  cmake -B "$folder/build" -S "$SOURCE" -DFABRICPROBE_TESTS=ON -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64
  cmake --build "$folder/build" --parallel "$(nproc)" --target unit_tests
  ctest --output-on-failure --no-tests=error --parallel "$(nproc)" --test-dir "$folder/build" --exclude-regex '^sim\.'
}
