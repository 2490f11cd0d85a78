#!/usr/bin/env bats
# The x86-64 files of scripts/release, on clean systems.

load ../cluster/common
load ../packaging/roots
bats_require_minimum_version 1.5.0

RELEASES=(bullseye bookworm trixie)

setup_file() {
  export LAB_DIR=$BATS_FILE_TMPDIR/lab OWNER=$$
  "$SOURCE/scripts/release" x86_64
}

setup() { cd "$BATS_FILE_TMPDIR" || return; }
teardown_file() { lab down; }

@test "the programs need glibc 2.28 and rdma-core 32 and nothing else, and come with their licences" {
  (cd "$DIST" && sha256sum --check SHA256SUMS)
  tar --extract --strip-components=1 --one-top-level=tarball --file "$DIST"/*-x86_64.tar.gz
  [[ $(tarball/bin/fabricprobe --version) == *'(with GPU support)' ]]
  run -0 objdump --private-headers tarball/bin/*
  [[ -z $(awk '/NEEDED|R(UN)?PATH/ && $2 !~ /^(ld-linux|lib(c|m|dl|pthread|rt|ibverbs|rdmacm)\.so)/' <<<"$output") ]]
  newest() { grep --only-matching "$1_[0-9.]*$" <<<"$output"$'\n'"$1_$2" | sort --version-sort | tail --lines=1 | grep -Fx "$1_$2"; }
  newest GLIBC 2.28
  newest IBVERBS 1.11
  newest RDMACM 1.2
  grep --quiet OpenSSL tarball/share/doc/fabricprobe/licenses/libssl
}

@test "the .deb installs on Debian 11, 12 and 13 with only its dependencies" {
  for release in "${RELEASES[@]}"; do
    clean_root "$release" "$release"
    cp "$DIST"/*_amd64.deb "$release/package.deb"
    DEBIAN_FRONTEND=noninteractive chroot "$release" apt-get -qq install --no-install-recommends /package.deb >/dev/null
    chroot --userspec=fabricprobe "$release" fabricprobe-neighbors --help
  done
}

@test "those three and the image probe each other on Soft-RoCE, without root" {
  build_image
  cp --archive "$(buildah mount "$(buildah from --pull-never "localhost/fabricprobe:$(program_version)")")" image
  for provider in mlx5 bnxt_re ionic; do compgen -G "image/opt/rdma-core/lib/libibverbs/lib$provider-rdmav*.so"; done
  lab up 4 1 --owner "$OWNER" 3>&-
  lab rate-all 50mbit
  mkdir -p "$LAB_DIR/share/logs"
  "$FABRICPROBE" keygen key
  node=0
  for root in "${RELEASES[@]}" image; do
    install -D -m 640 -t "$root/etc/fabricprobe" key
    config 'peers=peers: 198.18.0.[1-4]' 'ports=expected_rate: 50Mb/s' >"$root/etc/fabricprobe/config.yaml"
    chroot "$root" sh -c 'chgrp fabricprobe /etc/fabricprobe/key && install -o fabricprobe -d /var/lib/fabricprobe'
    lab on n$((++node)) "for folder in dev proc sys; do mount --rbind /\$folder $PWD/$root/\$folder; done
      PATH=\$PATH:/usr/local/bin setsid chroot --userspec=fabricprobe:fabricprobe $PWD/$root fabricprobe serve </dev/null &>/lab/logs/n$node.log &"
  done
  eventually 180 links_pass 12
}

@test "check copies the program to a Debian 11 that has only rdma-core" {
  lab on n1 "pkill fabricprobe; while pgrep fabricprobe; do sleep 1; done; rm $PWD/bullseye/usr/bin/fabricprobe"
  lab on n1 "$PWD/tarball/bin/fabricprobe check n1 --latency --launcher 'chroot $PWD/bullseye env HOST={host}'"
}

@test "a purge leaves the key, and a prolog that passes if Slurm still calls it" {
  install -D <(echo Prolog=/usr/share/fabricprobe/slurm/prolog) bookworm/etc/slurm/slurm.conf
  chroot bookworm dpkg --purge fabricprobe
  chroot bookworm /usr/share/fabricprobe/slurm/prolog
  [[ ! -e bookworm/var/lib/fabricprobe && ! -e bookworm/etc/fabricprobe/config.yaml && -e bookworm/etc/fabricprobe/key ]]
}

# That root's libraries are not in rpm's database, so rpm cannot check for them.
@test "rpm installs the .rpm, and keeps a changed configuration" {
  rpm --root "$PWD/bookworm" --install --nodeps "$DIST"/*.x86_64.rpm
  chroot --userspec=fabricprobe bookworm fabricprobe --version
  rpm --root "$PWD/bookworm" --verify --nodeps fabricprobe
  echo 'peers: n1' >bookworm/etc/fabricprobe/config.yaml
  rpm --root "$PWD/bookworm" --upgrade --replacepkgs --nodeps "$DIST"/*.x86_64.rpm
  grep -x 'peers: n1' bookworm/etc/fabricprobe/config.yaml
  rpm --root "$PWD/bookworm" --erase fabricprobe
  [[ ! -e bookworm/usr/bin/fabricprobe ]]
}
