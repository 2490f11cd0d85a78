#!/usr/bin/env bats
# Builds on a clean Debian 13.

load ../packaging/roots

@test "scripts/build works there, and the unit tests pass" {
  root=$BATS_TEST_TMPDIR/root
  clean_root trixie "$root"
  micromamba create --yes --quiet --prefix "$BATS_TEST_TMPDIR/tools" --channel conda-forge gxx=16 cmake=4.4
  mkdir -p "$root"/{source,"$BATS_TEST_TMPDIR/tools"}
  git -C "$SOURCE" ls-files -z | tar --create --null --directory "$SOURCE" --files-from - | tar --extract --directory "$root/source"
  # The flag makes conda-forge's compiler use Debian's libraries.
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --mount-proc="$root/proc" sh -ec '
    for folder in /dev "$1"; do mount --rbind "$folder" "$0$folder"; done
    exec chroot "$0" env -i PATH="/usr/sbin:/usr/bin:$1/bin" CFLAGS=--sysroot=/ CXXFLAGS=--sysroot=/ /source/scripts/test unit' \
    "$root" "$BATS_TEST_TMPDIR/tools"
}

@test "the Dockerfile gives the packages" {
  build_with_dockerfile --target dist --build-arg MACHINES=x86_64 --output "$BATS_TEST_TMPDIR/dist"
  cd "$BATS_TEST_TMPDIR/dist"
  [[ $(sha256sum --check SHA256SUMS | wc --lines) == 3 ]]
}
