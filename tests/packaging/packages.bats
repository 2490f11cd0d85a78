#!/usr/bin/env bats
# What `cmake --install` and the two packages hold. Nothing is installed on this machine.

# shellcheck source=tests/packaging/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
  setup
  DESTDIR=$PWD/tree cmake --install "$BUILD" --prefix /usr
  cpack --config "$BUILD/CPackConfig.cmake" -G 'DEB;RPM' -B "$PWD"
  dpkg-deb --raw-extract ./*.deb deb
}

files_in() { (cd "$1" && find etc usr -type f 2>/dev/null | sort); }

@test "the install tree has a program that runs, and leaves /etc alone" {
  [[ ! -e tree/etc ]]
  tree/usr/bin/fabricprobe --version
  for file in prometheus/rules.yml grafana/dashboards/fleet.json examples/nvidia.conf; do
    [[ -s tree/usr/share/fabricprobe/$file ]]
  done
  # It finds its shared part through a link too.
  ln -s tree/usr/share/fabricprobe/slurm/prolog linked
  run -0 env FABRICPROBE=true FABRICPROBE_SLURM_SETTINGS=/dev/null ./linked
  [[ -z $output ]]
}

@test "the example configuration is valid, also with every setting in force" {
  # As on a node, which has only Debian's C++ library.
  export LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu
  cp deb/etc/fabricprobe/config.yaml example.yaml
  deb/usr/bin/fabricprobe serve --check-config --config example.yaml
  sed -i -E 's/^#([a-z]|  )/\1/' example.yaml
  deb/usr/bin/fabricprobe ports --config example.yaml --sysfs-root tree
}

@test "the .deb has the install tree, a conffile, and the RDMA providers as a dependency" {
  diff <(echo etc/fabricprobe/config.yaml && files_in tree) <(files_in deb)
  [[ $(<deb/DEBIAN/conffiles) == /etc/fabricprobe/config.yaml ]]
  for package in ibverbs-providers libibverbs1 libssl3; do dpkg-deb --field ./*.deb Depends | grep -w "$package"; done
  [[ -x deb/DEBIAN/postinst ]]
  [[ -z $(dpkg-deb --contents ./*.deb | awk '$2 != "root/root" || $1 ~ /^[d-].{4}w|^[d-].{7}w/') ]]
}

@test "the .rpm has the same files, keeps a changed configuration, and owns no shared folder" {
  query() { rpm --dbpath "$PWD/rpmdb" --query --package ./*.rpm "$@"; }
  diff <(files_in deb) <(query --list --verbose | awk '/^-/ { sub(/\.gz$/, ""); print substr($NF, 2) }' | sort)
  query --queryformat '[%{FILEFLAGS:fflags} %{FILENAMES}\n]' | grep -x 'cn /etc/fabricprobe/config.yaml'
  [[ -z $(query --list --verbose | awk '/^d/ && !/fabricprobe|build-id/') ]]
  query --requires | grep -x libibverbs
  query --scripts | grep useradd
}

@test "systemd accepts the unit, with and without the NVIDIA drop-in, and rates it well confined" {
  command -v systemd-analyze || skip 'systemd-analyze is not installed'
  mkdir -p units/fabricprobe.service.d
  # The program is not in this machine's search path.
  sed -E "s|^(Exec[A-Za-z]*=)fabricprobe|\\1$PWD/deb/usr/bin/fabricprobe|" deb/usr/lib/systemd/system/fabricprobe.service \
    >units/fabricprobe.service
  systemd-analyze security --offline=true --threshold=20 units/fabricprobe.service | tail -1 | grep OK
  for drop_in in /dev/null deb/usr/share/fabricprobe/examples/nvidia.conf; do
    cp "$drop_in" units/fabricprobe.service.d/nvidia.conf
    run -0 systemd-analyze verify --man=false --recursive-errors=no units/fabricprobe.service
    [[ $output != *fabricprobe* ]]
  done
  sed "s|^ExecStart=|&$PWD/deb/usr/bin/|" deb/usr/lib/systemd/system/fabricprobe-neighbors.service >units/neighbors.service
  run -0 systemd-analyze verify --man=false --recursive-errors=no units/neighbors.service
  [[ $output != *neighbors* ]]
}
