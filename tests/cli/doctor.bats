#!/usr/bin/env bats
# doctor plays 127.0.0.1, and its one peer is an exporter that plays 127.0.0.2.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

start_peer() {
  fabricprobe keygen key
  configure 'peers: 127.0.0.[1-2]' 'key_file: key' 'node_name: 127.0.0.1'
  start_server --node-name 127.0.0.2 "$@"
}

@test "doctor names a missing device, a missing provider and a bad configuration" {
  run -1 fabricprobe doctor
  printed 'PROBLEM  ports: no RDMA device'
  [[ $output =~ program:\ fabricprobe\ [0-9.]+\ \(with(out)?\ GPU\ support\) ]]
  add_nic madeup0 0000:18:00.0 '400 Gb/sec (4X NDR)'
  run -1 fabricprobe doctor
  printed 'in sysfs but not in verbs: install its provider library'
  configure 'colour: red'
  run -1 fabricprobe doctor
  printed 'PROBLEM  configuration: config.yaml:1: '
}

@test "doctor names a low memlock limit with its fix" {
  local unprivileged=()
  ((EUID != 0)) || unprivileged=(setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock)
  "${unprivileged[@]}" true || skip 'cannot drop IPC_LOCK'
  run -1 prlimit --memlock=65536 "${unprivileged[@]}" "$FABRICPROBE" doctor --config config.yaml
  printed 'PROBLEM  memlock: 64 KiB'
  printed LimitMEMLOCK=infinity
}

@test "doctor accepts IPC_LOCK in place of a high memlock limit" {
  local ipc_lock=14 capabilities
  capabilities=$(awk '/^CapEff/ { print $2 }' /proc/self/status)
  ((0x$capabilities >> ipc_lock & 1)) && grep -q 4294967295 /proc/self/uid_map || skip 'needs IPC_LOCK'
  run -1 prlimit --memlock=65536 "$FABRICPROBE" doctor --config config.yaml
  printed 'ok       memlock'
}

@test "doctor shows the control address of a peer, and never the key" {
  start_peer
  run -1 fabricprobe doctor
  printed 'ok       peer 127.0.0.2: control address 127.0.0.2'
  printed 'clock: '
  [[ $output != *"$(<key)"* && $output != *differs* ]]
}

@test "doctor tells a wrong key from another list and from a peer that is away" {
  start_peer --peers '127.0.0.[1-3]'
  run -1 fabricprobe doctor
  printed 'its list of peers differs'
  fabricprobe keygen other
  run -1 fabricprobe doctor --key-file other
  printed 'the cluster keys differ'
  stop_server
  run -1 fabricprobe doctor
  printed "Connection refused; start its exporter, and allow TCP port $control_port"
}
