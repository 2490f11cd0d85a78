#!/usr/bin/env bats
# One health for a node, whoever asks, and whatever happens to its state folder.

load common

@test "status, check, doctor, the page and the metrics agree on each fault that the double can cause" {
  # One fault on each rail, so that each has healthy witnesses.
  local faults=(n1/mlx5_0/slow n2/mlx5_1/unreachable n3/mlx5_2/mtu n4/mlx5_3/corrupt n1/mlx5_4/transfer_error
    n2/mlx5_5/flapping n3/mlx5_5/pcie n4/mlx5_6/port_down n1/mlx5_6/low_rate n2/mlx5_7/low_mtu n3/mlx5_7/nic_error)
  local fault node device reason
  fleet_up 5 "${QUICK[@]}"
  eventually "$PATIENCE" measured
  slow_port n1 mlx5_0 50 transmit
  cut_off n2 mlx5_1
  lose_large_frames n3 mlx5_2
  corrupt_bytes n4 mlx5_3 transmit
  fail_completions n1 mlx5_4
  bump_counter n2 mlx5_5 link_downed 3
  train_pcie n3 mlx5_5 5 8
  port_down n4 mlx5_6
  set_rate n1 mlx5_6 200
  set_mtu n2 mlx5_7 1024
  fail_verbs n3 mlx5_7 ibv_create_qp
  for fault in "${faults[@]}"; do
    IFS=/ read -r node device reason <<<"$fault"
    eventually "$PATIENCE" says "$node" "^FAULT: .*$device:1 $reason"
    ask_node "$node" /metrics | grep "^fabricprobe_port_fault{device=\"$device\".*reason=\"$reason\""
    ask_node "$node" / | grep "fault: <b>$device:1 $reason"
    run -1 at "$node" doctor
    [[ $output == *"PROBLEM  fault: $device:1 $reason"* ]]
  done
  says n5 '^(OK|WARNING)'

  suspects() { jq --raw-output '.suspects[] | "\(.node)/\(.device)/\(.reason)"' <<<"$output" | sort --unique; }
  run -1 check_fleet --op write --duration 5ms --format json
  diff <(suspects) <(printf '%s\n' "${faults[@]}" | sort)
  run -1 check_fleet --launcher "$(fleet_launcher)" --latency --force --format json
  diff <(suspects) <(printf '%s\n' "${faults[@]}" | sort)
}

# bats test_tags=slow
@test "a slow rail, a wrong key and a stopped exporter are not OK" {
  fleet_make 4 "${QUICK[@]}"
  for node in n1 n2 n3 n4; do slow_port $node mlx5_2 50; done
  fleet_start
  eventually "$PATIENCE" all_say '^WARNING: mlx5_2:1 to .* slow'
  [[ -z $(accused) ]]

  stop_node n4
  run -1 at n4 doctor
  [[ $output == *'PROBLEM  exporter: no exporter answers'* ]]
  "$FABRICPROBE" keygen "$FLEET/other.key"
  start_node n4 "$FABRICPROBE" --key-file "$FLEET/other.key"
  eventually "$PATIENCE" says n4 '^WARNING: key_mismatch'
}

@test "check names a slow host, and says so if --devices matches nothing" {
  fleet_make 4 "${QUICK[@]}"
  for device in $(compute_devices n2); do slow_port n2 "$device" 60 transmit; done
  run -1 check_fleet --launcher "$(fleet_launcher)" --op write --duration 5ms --force --format json
  jq --exit-status '[.suspects[] | [.node, .scope, .direction]] == [["n2", "host", "transmit"]]' <<<"$output"
  run -2 check_fleet --launcher "$(fleet_launcher)" --devices eth
  [[ $output == *'--devices matches no port of any host'* ]]
}

@test "no trouble with the state folder turns a fault into OK" {
  fleet_up 3 "${QUICK[@]}"
  local state=$FLEET/n2/state
  eventually "$PATIENCE" measured n2
  bump_counter n2 mlx5_3 link_downed 3
  eventually "$PATIENCE" says n2 '^FAULT: mlx5_3:1 flapping'

  rm -r "$state"
  eventually "$PATIENCE" says n2 '^FAULT: mlx5_3:1 flapping'
  eventually "$PATIENCE" grep flapping "$state/faults-copy.json"
  stop_node n2 KILL
  truncate --size=50 "$state/faults.json"
  touch "$state/faults.json.aB3xYz"
  start_node n2
  says n2 '^FAULT: mlx5_3:1 flapping'
  [[ ! -e $state/faults.json.aB3xYz ]]

  # With both copies lost, it does not know until it has measured.
  stop_node n2
  truncate --size=0 "$state"/faults*.json
  at n1 pause --for 1h
  at n3 pause --for 1h
  restart_node n2
  restart_node n2
  says n2 '^UNKNOWN: stored faults may have been lost'
  at n1 resume
  eventually "$PATIENCE" says n2 '^OK'
}

# bats test_tags=slow
@test "a fault that is raised on a full disk is saved once there is room, and a restart before that is not OK" {
  fleet_make 3 "${QUICK[@]}"
  local state=$FLEET/node/state
  on_node n2 mount -t tmpfs -o size=64k none "$state"
  fleet_start
  eventually "$PATIENCE" measured n2
  on_node n2 sh -c "cat /dev/zero >$state/filler" || true
  slow_port n2 mlx5_3 50 transmit
  eventually "$PATIENCE" says n2 '^FAULT: mlx5_3:1 slow'
  eventually "$PATIENCE" is_above 0 n2 'host_warning.*state_unsaved'
  restart_node n2
  says n2 '^(UNKNOWN|FAULT)'
  eventually "$PATIENCE" says n2 '^FAULT: mlx5_3:1 slow'
  on_node n2 rm "$state/filler"
  eventually "$PATIENCE" on_node n2 grep slow "$state/faults.json"
}
