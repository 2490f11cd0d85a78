#!/usr/bin/env bats
# The .deb under systemd, on two Soft-RoCE guests. The tests follow one installation.

load ../cluster/common
bats_require_minimum_version 1.5.0

setup_file() {
  export LAB_DIR=$BATS_FILE_TMPDIR/lab
  "$BATS_TEST_DIRNAME/../../scripts/install-deps" systemd package
  cpack --config "$(dirname "$FABRICPROBE")/CPackConfig.cmake" -G DEB -B "$BATS_FILE_TMPDIR"
  LAB_INIT=systemd lab up 2 1 --owner $$ 3>&-
  lab rate-all 50mbit
  cp "$BATS_FILE_TMPDIR"/*.deb "$LAB_DIR/share/fabricprobe.deb"
  "$FABRICPROBE" keygen "$LAB_DIR/share/key"
  config 'peers=peers: n[1-2]' 'ports=expected_rate: 50Mb/s' >"$LAB_DIR/share/config.yaml"
}

teardown() { [[ ${BATS_TEST_COMPLETED:-} ]] || lab on n1 journalctl --no-pager --lines 40; }
teardown_file() { lab down; }

pid() { lab on n1 systemctl show --property MainPID --value fabricprobe; }
has_restarted() { [[ $(pid) != @(0|"$1") ]]; }

@test "it starts only when told to, and then probes inside its sandbox" {
  on_nodes 'dpkg --install /lab/fabricprobe.deb'
  run -3 lab on n1 systemctl is-active fabricprobe
  on_nodes 'install -m 600 /lab/key /etc/fabricprobe/ && cp /lab/config.yaml /etc/fabricprobe/ &&
    systemctl enable --now fabricprobe fabricprobe-neighbors'
  eventually "$PATIENCE" links_pass 2
  lab on n1 "grep -c -e '^Seccomp:.2' -e '^CapEff:.0*$' /proc/$(pid)/status" | grep -x 2
  lab on n1 'test -s /var/lib/fabricprobe-neighbors/neighbors.json && fabricprobe doctor'
  lab on n1 'setpriv --reuid 65534 fabricprobe status --all' | grep '^OK: 2 of 2'
  run -2 lab on n1 'setpriv --reuid 65534 fabricprobe pause --for 1h'
}

@test "a bad file stops neither a reload nor an upgrade, and the journal has its error as one" {
  before=$(pid)
  lab on n1 'systemctl reload fabricprobe && echo "bad: 1" >>/etc/fabricprobe/config.yaml'
  run ! lab on n1 systemctl reload fabricprobe
  lab on n1 dpkg --install /lab/fabricprobe.deb
  [[ $(pid) == "$before" ]]
  lab on n1 journalctl --priority warning --unit fabricprobe | grep 'the old configuration keeps running'
  lab on n1 cp /lab/config.yaml /etc/fabricprobe/
}

@test "an upgrade restarts it, and keeps a pause that came over the network" {
  before=$(pid)
  lab on n2 fabricprobe pause n1 --for 1h
  lab on n1 dpkg --install /lab/fabricprobe.deb
  has_restarted "$before"
  lab on n1 fabricprobe status | grep paused
  lab on n2 fabricprobe resume --all
}

@test "the watchdog spares an exporter that runs, and replaces one that hangs" {
  before=$(pid)
  lab on n1 kill -STOP "$before"
  eventually 240 has_restarted "$before"
  [[ $(lab on n2 systemctl show --property NRestarts --value fabricprobe) == 0 ]]
}

@test "a purge stops it and leaves the key" {
  lab on n1 'dpkg --purge fabricprobe && ! systemctl is-active fabricprobe && test -e /etc/fabricprobe/key'
}
