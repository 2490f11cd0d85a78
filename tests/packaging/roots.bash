# shellcheck shell=bash
# Clean Debian systems and the container image, for the tests of what scripts/release makes. They need root.

SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
DIST=$SOURCE/dist
# shellcheck source=packaging/release/debian.bash
source "$SOURCE/packaging/release/debian.bash"

# clean_root RELEASE FOLDER
clean_root() {
  local kept=$SOURCE/build-release/roots/$1
  "$SOURCE/scripts/install-deps" systems
  if [[ ! -d $kept ]]; then
    rm -rf "$kept.part"
    mkdir -p "$kept.part"
    debootstrap --variant=minbase "$1" "$kept.part" ${MIRROR:+"$MIRROR"} >/dev/null
    chroot "$kept.part" apt-get clean
    mv "$kept.part" "$kept"
  fi
  cp --archive "$kept" "$2"
}

# With a store of this test file's own.
buildah() { command buildah --root "$BATS_FILE_TMPDIR/images" --runroot "$BATS_FILE_TMPDIR/images-run" --storage-driver vfs "$@"; }

# image_of NAME FOLDER [COMMAND]
image_of() {
  local container
  container=$(buildah from scratch)
  buildah add --quiet "$container" "$2" /
  buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin --cmd "${3:-sh}" "$container"
  buildah commit --quiet --rm "$container" "$1"
}

# build_with_dockerfile BUILDAH_FLAG...: on base images that are made here.
build_with_dockerfile() {
  local bases=$BATS_FILE_TMPDIR/bases
  "$SOURCE/scripts/install-deps" image
  install -D "$(command -v micromamba)" "$bases/micromamba/bin/micromamba"
  install -D -m 644 {,"$bases/micromamba"}/etc/ssl/certs/ca-certificates.crt
  clean_root trixie "$bases/debian"
  image_of localhost/micromamba "$bases/micromamba"
  image_of localhost/debian "$bases/debian" 'sleep infinity'
  buildah build --isolation chroot --pull-never --build-arg={DEBIAN=localhost/debian,MICROMAMBA=localhost/micromamba} \
    --file "$SOURCE/packaging/container/Dockerfile" "$@" "$SOURCE"
}

# From the files that are in dist/ already.
build_image() { build_with_dockerfile --build-context "dist=$DIST" --tag "localhost/fabricprobe:$(program_version)"; }

program_version() { sed -n 's/^appVersion: //p' "$SOURCE/packaging/helm/fabricprobe/Chart.yaml"; }
