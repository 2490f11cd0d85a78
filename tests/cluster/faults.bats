#!/usr/bin/env bats
# One bad part raises one fault, in the right place, and the fault clears after the repair.

load common

setup_file() {
  fresh_start "$(config)" 3>&-
  eventually "$PATIENCE" links_pass 24
}

setup() { truncate --size=0 "$LAB_DIR"/share/logs/*.log; }

healthy() { none ' port_fault| link_fault' && links_pass 24; }

# repaired PORTS: only those were ever accused, and all is well again after the repair.
repaired() {
  lab repair
  eventually "$PATIENCE" healthy
  [[ $(accused) == "$1" ]]
}

# bats test_tags=slow
@test "a port at half speed fails in that direction only, and never reads higher, also under load" {
  lab rate n2 0 50mbit
  eventually "$PATIENCE" some 'n2 port_fault\{device="rxe0".*reason="slow",direction="receive"'
  eventually "$PATIENCE" exactly 3 'link_fault.*rail="0",peer="n2".*blame="peer"'
  eventually "$PATIENCE" links_pass 21
  api n2 /api/v1/status | jq --exit-status '.faults[0] | .next_step == "reseat or replace the cable" and
    (.evidence | .measured_bytes_per_second < 6250000 and (.peers | length) > 1 and (.flow_labels | length) > 1)'

  # A restart must not resolve the fault and raise it again.
  start_exporters "$(config)" n2
  some 'n2 port_fault\{device="rxe0"'
  [[ $(accused) == n2/rxe0 && $(raised n2 | jq 'map(select(.scope == "port")) | length') == 1 ]]

  truncate --size=0 "$LAB_DIR"/share/logs/n[134].log
  for _ in $(seq "$(nproc)"); do timeout 8 sh -c 'while :; do :; done' 3>&- & done
  sleep 8
  grows_by 3 'n[134] probe_failures_total.*"slow"'
  sed -n 's/.* rxe0:1 to n2 rxe0:1 .* \([0-9.]*\) Mb\/s.*/\1/p' "$LAB_DIR"/share/logs/n[134].log |
    awk '$1 > 50 {print; bad = 1} END {exit bad || NR == 0}'
  repaired n2/rxe0
}

# bats test_tags=slow
@test "packet loss is blamed on the port that has it" {
  lab on n3 tc qdisc add dev rail1 root netem loss 2%
  eventually "$PATIENCE" some 'n3 port_fault\{device="rxe1"'
  lab on n3 tc qdisc del dev rail1 root
  repaired n3/rxe1
}

# bats test_tags=slow
@test "large frames that are dropped are an MTU fault" {
  lab drop-large n4 0
  eventually "$PATIENCE" some 'n4 port_fault\{device="rxe0".*reason="mtu"'
  repaired n4/rxe0
}

# bats test_tags=slow
@test "a black hole and a pulled cable end in a reason, while the other rail carries on" {
  lab blackhole n1 1
  lab pull-cable n3 1
  lab on n3 ip neighbour flush dev rail1
  eventually "$PATIENCE" exactly 2 'n[13] port_fault\{device="rxe1".*reason="unreachable"'
  grows_by 20000000 'n3 probe_bytes_total\{device="rxe0"'
  exactly 12 'link_pass\{device="rxe0".* 1$'
  repaired 'n1/rxe1 n3/rxe1'
}

# bats test_tags=slow
@test "a port that goes down, or whose device vanishes, needs no restart" {
  lab port-down n2 1
  eventually "$PATIENCE" some 'n2 port_fault\{device="rxe1".*reason="port_down"'
  some 'n2 port_flaps_total\{device="rxe1".* 1$'
  eventually "$PATIENCE" some 'n1 link_fault.*rail="1",peer="n2".*reason="port_down",blame="peer"'

  lab on n4 timeout 60 rdma link del rxe0
  eventually "$PATIENCE" some 'n4 port_fault\{device="rxe0".*reason="port_missing"'
  some 'n4 port_up\{device="rxe1",port="1",rail="1"\} 1'
  lab on n4 rdma link add rxe0 type rxe netdev rail0
  repaired 'n2/rxe1 n4/rxe0'
}

# bats test_tags=slow
@test "a fault between one pair, or on some UDP source ports, is blamed on the path" {
  lab drop-pair n1 n3 0
  lab drop-source-ports 1
  eventually "$PATIENCE" exactly 2 'link_fault.*rail="0".*blame="path"'
  eventually "$PATIENCE" some 'link_fault.*rail="1".*blame="path"'
  repaired ''
}
