#!/usr/bin/env bats
# Clusters that are not tidy. Each test puts the guests back as they were.

load common

pair() { config 'peers=peers: n[1-2]' slot=1s "$@"; }

# devices NODE NAME:NETDEV...: replaces the node's RDMA devices.
devices() {
  local node=$1 device script='for device in /sys/class/infiniband/*; do rdma link del "${device##*/}"; done'
  for device in "${@:2}"; do script+="; rdma link add ${device%:*} type rxe netdev ${device#*:}"; done
  lab on "$node" "$script"
}

# bats test_tags=slow
@test "rails are matched with device names swapped on one node and a NIC missing on another" {
  teardown() {
    [[ ${BATS_TEST_COMPLETED:-} ]] || show_logs
    reset_exporters
    for node in n2 n3; do devices $node rxe0:rail0 rxe1:rail1; done
  }
  reset_exporters
  devices n2 rxe0:rail1 rxe1:rail0
  devices n3 rxe0:rail1
  fresh_start "$(config 'peers=peers: n[1-3]' 'ports=expected_rate: 100Mb/s, expected_count: 2')" n1 n2 n3
  eventually "$PATIENCE" links_pass 8
  some 'n1 link_pass\{device="rxe0",port="1",rail="0",peer="n2",peer_device="rxe1"'
  some 'n3 link_pass\{device="rxe0",port="1",rail="1",peer="n1",peer_device="rxe1"'
  exactly 1 ' port_fault'
  some 'n3 port_fault.*reason="port_missing"'
  none ' link_fault.*blame="(path|switch|unknown)"'
}

# bats test_tags=slow
@test "probing goes on after a GID moves, and over IPv6 alone" {
  fresh_start "$(pair)" n1 n2
  eventually "$PATIENCE" links_pass 4
  gid_index() { lab on n2 fabricprobe ports --format json | jq '.ports[0].gid_index'; }
  local before
  before=$(gid_index)
  # Another address takes the slot, unless a probe still holds it.
  moved() {
    lab on n2 "ip address del 198.19.0.2/24 dev rail0; sleep 1; ip address add fe80::9:$((SRANDOM % 9999))/64 dev rail0 nodad
      sleep 1; ip address add 198.19.0.2/24 dev rail0"
    [[ $(gid_index) != "$before" ]]
  }
  eventually "$PATIENCE" moved
  grows_by 6000000 'n2 probe_bytes_total\{device="rxe0"'

  local address='n=$(hostname | tr -d n); for r in 0 1; do'
  on_nodes "cp /etc/hosts /run/hosts; printf 'fd00:0::1 n1\nfd00:0::2 n2\n' >/etc/hosts
    $address ip address add fd00:\$r::\$n/64 dev rail\$r nodad; ip -4 address flush dev rail\$r; done" n1 n2
  start_exporters "$(pair)" n1 n2
  eventually "$PATIENCE" links_pass 4
  lab on n1 fabricprobe doctor | grep 'peer n2: control address fd00::2, 2 of 2 rails'
  [[ $(raised) == '[]' ]]
  on_nodes "cp /run/hosts /etc/hosts
    $address ip -6 address flush dev rail\$r scope global; ip address add 198.19.\$r.\$n/24 dev rail\$r; done" n1 n2
}

# bats test_tags=slow
@test "nodes find each other past a shared bridge address and dead ones, over a rail" {
  # 198.19.9.0/24 leads to a dummy link, where nothing answers.
  on_nodes 'cp /etc/hosts /run/hosts
    ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0
    ip link add dead0 up type dummy; ip route add 198.19.9.0/24 dev dead0
    for n in 1 2; do printf "%s n$n\n" 198.19.9.$n 172.17.0.1 198.19.1.$n; done >/etc/hosts' n1 n2
  fresh_start "$(pair)" n1 n2
  eventually "$PATIENCE" links_pass 4
  lab on n1 fabricprobe doctor | grep 'ok .* peer n2: control address 198.19.1.2'

  reconfigure "$(pair 'more=control: {interfaces: "^rail"}')" n1
  run lab on n1 fabricprobe doctor
  [[ $status == 1 && $output == *'through rail1, which control.interfaces leaves out'* && $output == *'n1 answers there'* ]]
  on_nodes 'cp /run/hosts /etc/hosts; ip link del docker0; ip link del dead0' n1 n2
}

# bats test_tags=slow
@test "a key rotation, a rolling change of the list and a clock skew fail no link" {
  lab on n3 'date --set="+3 seconds"'
  fresh_start "$(config 'peers=peers: n[1-3]')" n1 n2 n3
  eventually "$PATIENCE" links_pass 12
  eventually "$PATIENCE" some 'n3 clock_offset_seconds [23]\.'

  start_exporters "$(config)" n4
  local node
  for node in n1 n2 n3; do
    reconfigure "$(config)" $node
    eventually "$PATIENCE" some "$node peers 3"
  done
  "$FABRICPROBE" keygen "$LAB_DIR/share/next.key"
  reloads() { (($(grep --count 'this node is' "$LAB_DIR/share/logs/$1.log") > $2)); }
  local step before
  for step in 'cat /lab/next.key >>/etc/fabricprobe/key' 'cat /lab/next.key >/etc/fabricprobe/key'; do
    for node in n1 n2 n3 n4; do
      before=$(grep --count 'this node is' "$LAB_DIR/share/logs/$node.log")
      lab on $node "$step && /run/lab/exporter signal HUP"
      eventually "$PATIENCE" reloads $node "$before"
    done
  done
  eventually "$PATIENCE" links_pass 24
  [[ $(total 'probes_skipped_total.*"key_mismatch"') == 0 && $(raised) == '[]' ]]
  lab on n3 'date --set="-3 seconds"'
}

# bats test_tags=slow
@test "peers come from a DNS name, and are labelled by their own names" {
  on_nodes 'cp /etc/hosts /run/hosts; printf "198.18.0.%s fabricprobe.test\n" 1 2 >>/etc/hosts' n1 n2
  fresh_start "$(config 'peers=peers_dns: fabricprobe.test' slot=1s)" n1 n2
  eventually "$PATIENCE" exactly 4 'link_pass.*peer="n[12]".* 1$'
  on_nodes 'cp /run/hosts /etc/hosts' n1 n2
}

# bats test_tags=slow
@test "a low rate or MTU is a port fault, unless an override declares it" {
  speed() { lab on "$1" ethtool -s "$2" speed "$3" duplex full; }
  local node
  for node in n1 n2 n3 n4; do speed $node rail0 400000; done
  speed n2 rail0 200000
  speed n4 rail0 200000
  lab on n3 ip link set rail1 mtu 1500
  fresh_start "$(config slot=1s ports= 'probe=operations: []' 'more=overrides: [{nodes: n4, devices: rxe0, expected_rate: 200Gb/s}]')"
  eventually "$PATIENCE" some 'n2 port_fault\{device="rxe0".*reason="low_rate"'
  eventually "$PATIENCE" some 'n3 port_fault\{device="rxe1".*reason="low_mtu"'
  eventually "$PATIENCE" exactly 24 'link_pass.*operation="light".* 1$'

  speed n2 rail0 400000
  lab on n3 ip link set rail1 mtu 4200
  eventually "$PATIENCE" none ' port_fault'
  [[ $(accused) == 'n2/rxe0 n3/rxe1' ]]
  on_nodes 'ethtool -s rail0 speed 1000 duplex full'
}

# bats test_tags=slow
@test "a low memlock limit or a missing provider is this node's set-up, and no bad link" {
  fresh_start "$(config 'peers=peers: n[1-3]' slot=1s)" n1 n2 n3
  stop_exporters n2 n3
  lab on n3 mount -t tmpfs none /etc/libibverbs.d
  start_exporters "$(config 'peers=peers: n[1-3]' slot=1s)" n3
  local limited='ulimit -l 64; setpriv --bounding-set -ipc_lock'
  lab on n2 "cp -r /etc/fabricprobe /run/copy; $limited /run/lab/exporter start /run/copy"

  eventually "$PATIENCE" exactly 4 'n[23] port_not_probed.*reason="local_setup"'
  grows_by 4 'n1 probes_skipped_total.*"peer_setup"'
  none ' link_pass| port_fault'
  api n2 /api/v1/status | grep LimitMEMLOCK=infinity
  run lab on n3 fabricprobe doctor
  [[ $status == 1 && $output == *'in sysfs but not in verbs: install its provider library'* ]]
  lab on n3 umount /etc/libibverbs.d
}
