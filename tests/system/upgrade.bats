#!/usr/bin/env bats
# An upgrade from the last release, node by node, on the verbs double with default settings.

load ../double/common

RELEASE=a0b141c

setup_file() {
  [[ -z ${OLD_FABRICPROBE:-} ]] || return 0
  git -C "$BATS_TEST_DIRNAME/../.." archive $RELEASE | tar --extract --directory "$BATS_FILE_TMPDIR"
  # That release was written for Debian's compiler, which its script installs.
  CC=gcc-12 CXX=g++-12 "$BATS_FILE_TMPDIR/scripts/build"
  export OLD_FABRICPROBE=$BATS_FILE_TMPDIR/build/fabricprobe
}

@test "a fleet that is half upgraded raises no false fault, and each half goes on measuring" {
  local node
  fleet_make 8
  slow_port n2 mlx5_3 50 transmit
  for node in $(fleet_nodes); do start_node "$node" "$OLD_FABRICPROBE"; done
  eventually "$PATIENCE" grep slow "$FLEET/n2/state/faults.json"
  on_node n4 "$OLD_FABRICPROBE" pause --config "$FLEET/config.yaml" --for 1h

  for node in n2 n4 n6 n8; do restart_node $node; done
  says n2 '^FAULT: mlx5_3:1 slow on transmit'
  says n4 'not probed \(paused\)'
  at n4 resume
  for _ in {1..4}; do
    for node in $(fleet_nodes); do grows "$node" probe_bytes_total; done
    always 30 all_say '^OK' n4 n6 n8
  done
  [[ $(raised) == 'n2 port mlx5_3 slow transmit local' ]]
}
