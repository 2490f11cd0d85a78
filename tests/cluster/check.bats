#!/usr/bin/env bats
# `check` and `status` against running exporters.

load common
bats_require_minimum_version 1.5.0

setup_file() { fresh_start "$(config slot=5s)" 3>&-; }

# check STATUS ARGUMENT...: runs on n1, expects that exit code, and leaves the JSON in $output.
check() {
  run --separate-stderr lab on n1 fabricprobe check --format json "${@:2}"
  echo "exit $status: $output ${stderr:-}"
  [[ $status == "$1" ]]
}

holds() { jq --exit-status "$@" <<<"$output"; }
links() { holds --arg joined "$1" '[.links[] | "\(.node)/\(.device)>\(.peer)/\(.peer_device)"] | unique | join(" ") == $joined'; }

@test "all pairs pass, in every format" {
  check 0 'n[1-4]' --op write
  holds '(.links | length) == 24 and all(.links[]; .pass and .bandwidth_bytes_per_second > 0 and .latency_seconds > 0)'
  lab on n1 fabricprobe check n1,n2 --devices rxe0 --format csv | grep --count -E ',(write|read|send),' | grep -x 6
  lab on n1 fabricprobe check n1 n2 --latency --format html | grep --ignore-case '<!doctype html>'
  lab on n1 'printf "n1 slots=8\r\n\r\nN2 # spare\r\n" >/run/hostfile; fabricprobe check --peers-file /run/hostfile --latency' | grep n2
}

@test "a slow port is the only suspect, and exits 1; an unreachable host does not stop the rest" {
  lab rate n3 1 50mbit
  check 1 'n[1-4]' 198.18.0.254 --op write --devices rxe1
  lab repair
  holds '[.suspects[] | [.node, .device, .reason, .direction]] == [["n3", "rxe1", "slow", "receive"]]'
  holds '[.links[] | select(.pass == false) | [.peer, .blame]] | unique == [["n3", "peer"]]'
  holds '.unreachable[0].node == "198.18.0.254"'
  check 2 n1 n2 198.18.0.254 --latency
  holds '[.links[] | select(.pass)] | length == 4'
}

# bats test_tags=slow
@test "one round, known-good hosts, addresses and loopback choose the links" {
  check 0 'n[1-4]' --quick --latency
  holds '(.links | length) == 8'
  check 0 n4 --against n1,n2 --latency --devices rxe0
  links 'n1/rxe0>n4/rxe0 n2/rxe0>n4/rxe0 n4/rxe0>n1/rxe0 n4/rxe0>n2/rxe0'
  check 0 198.19.1.2 198.19.1.3 --op send
  links 'n2/rxe1>n3/rxe1 n3/rxe1>n2/rxe1'
  check 0 n1 n2 --loopback --latency --devices rxe0
  links 'n1/rxe0>n1/rxe0 n1/rxe0>n2/rxe0 n2/rxe0>n1/rxe0 n2/rxe0>n2/rxe0'
  check 0 n1 n2 --soak 2s --latency
  holds 'all(.links[]; .attempts > 1)'
}

# bats test_tags=slow
@test "size, count, duration, QPs, time-out and NUMA node shape the transfer" {
  local one=(n1 n2 --devices rxe0)
  moved() { lab on n2 cat /sys/class/net/rail0/statistics/rx_bytes; }
  local before
  before=$(moved)
  check 0 "${one[@]}" --op write --size 1MiB --count 3 --qps 2 --numa-node 0
  (($(moved) - before > 6 * 1048576))
  # More messages than the queues hold.
  check 0 "${one[@]}" --op send,read --size 8KiB --duration 500ms --pass-ratio 0.3
  check 1 "${one[@]}" --op write --timeout 30ms
}

# bats test_tags=slow
@test "limits on latency, and the line rate as the pass mark" {
  check 1 n1 n2 --devices rxe0 --latency --latency-limit 1us
  holds 'all(.links[]; .reason == "latency" and has("numa_node"))'
  check 0 n1 n2 --devices rxe0 --op write --against-line-rate --expected-rate 80Mb/s
  holds 'all(.links[]; .expected_bytes_per_second == 10e6)'
}

# bats test_tags=slow
@test "transfers that are meant to overlap do" {
  # Or the exporters would all be looking into the slow links.
  fresh_start "$(config 'probe=quiet_period: 1s, operations: []')"
  lab rate-all 30mbit
  local slow=(--op write --expected-rate 30Mb/s --pass-ratio 0.7)
  check 0 n1 n2 --devices rxe0 --bidirectional "${slow[@]}"
  links 'n1/rxe0>n2/rxe0 n2/rxe0>n1/rxe0'
  check 0 n1 n2 --both-ports --devices rxe1 "${slow[@]}"
  # The round's two pairs both cross an uplink that can carry only one.
  lab split 0 30mbit n3 n4
  check 1 n1 n2 --against n3,n4 --quick --devices rxe0 --at-once "${slow[@]}"
  holds '.suspects == []'
  lab rate-all 100mbit
  lab repair
}

# bats test_tags=slow
@test "rdma_cm connects too, for check and for the tournament" {
  lab repair
  on_nodes '/run/lab/modprobe rdma_ucm' n1 n2
  check 0 n1 n2 --devices rxe0 --connection rdma_cm
  check 0 n1 n2 --devices rxe1 --connection rdma_cm --op send --qps 2
  fresh_start "$(config 'peers=peers: n[1-2]' 'probe=quiet_period: 1s, connection: rdma_cm')" n1 n2
  eventually "$PATIENCE" links_pass 4
}

@test "a port that a job uses goes unmeasured, unless forced; status does not fail it" {
  reconfigure "$(config 'peers=peers: n[1-2]' 'probe=quiet_period: 1h')" n2
  lab on n2 timeout "$PATIENCE" ib_write_bw -d rxe0 -F -n 100 >/dev/null 3>&- &
  eventually "$PATIENCE" lab on n3 ib_write_bw -d rxe0 -F -n 100 n2
  eventually "$PATIENCE" some 'n2 port_not_probed\{device="rxe0".*"busy"'
  check 2 n1 n2 --op write --devices rxe0
  holds 'all(.links[]; .pass == null and .reason == "busy")'
  check 0 n1 n2 --op write --devices rxe0 --force
  lab on n2 fabricprobe status --probe --timeout 2s | grep '^OK: .*(busy)'
}

# bats test_tags=slow
@test "status --probe finds a fault between two slots, and gives a drain reason" {
  fresh_start "$(config slot=1h 'probe=quiet_period: 1s')"
  lab on n4 fabricprobe status --probe | grep -x 'OK: 2 of 2 ports active, no faults'
  lab rate n4 0 50mbit
  run lab on n4 fabricprobe status --probe
  [[ $status == 1 && $output == 'FAULT: rxe0:1 slow on receive ('*' Mb/s of 98.04 Mb/s)' ]]
  lab on n3 fabricprobe status
  signal_exporters STOP n4
  run lab on n4 fabricprobe status
  [[ $status == 2 ]]
  signal_exporters CONT n4
}
