#!/usr/bin/env bats
# Each device has its own fate, and a pause leaves them all alone.

load common

@test "NICs whose verbs calls or sysfs reads hang are named, and all else goes on" {
  fleet_make 4 "${QUICK[@]}"
  hang_sysfs n4 mlx5_0 listings
  fleet_start
  eventually "$PATIENCE" measured n1 n2
  hang_verbs n2 mlx5_3 ibv_modify_qp
  hang_sysfs n3 mlx5_5
  eventually "$PATIENCE" says n2 '^FAULT: mlx5_3:1 nic_error \(a .* hangs\)$'
  eventually "$PATIENCE" says n3 '^FAULT: mlx5_5:1 nic_error \(a .* hangs\)$'
  eventually "$PATIENCE" says n4 '^FAULT: mlx5_0:1 nic_error \(a .* hangs\)$'
  for node in n2 n3 n4; do
    grows $node 'probe_bytes_total\{device="mlx5_7"'
    (($(resident $node Threads) < 40))
    at $node pause --for 1h
    at $node resume
  done
  port_down n3 mlx5_6
  eventually "$PATIENCE" says n3 'mlx5_6:1 port_down'

  repair n2 mlx5_3
  run -0 at n2 status --probe
  [[ $output == OK:* ]]
  [[ $(accused) == 'n2/mlx5_3 n3/mlx5_5 n3/mlx5_6 n4/mlx5_0' ]]
}

@test "a NIC that takes no work requests is named, and a function that hangs without a device harms no other" {
  fleet_up 3 "${QUICK[@]}"
  eventually "$PATIENCE" measured n3
  fail_verbs n1 mlx5_1 ibv_post_send
  fail_verbs n2 mlx5_2 ibv_poll_cq
  stop_node n3
  unbind_driver n3 mlx5_7
  hang_sysfs n3 mlx5_7
  start_node n3
  eventually "$PATIENCE" says n1 '^FAULT: mlx5_1:1 nic_error'
  eventually "$PATIENCE" says n2 '^FAULT: mlx5_2:1 nic_error'
  eventually "$PATIENCE" says n3 '^FAULT: mlx5_7:1 port_missing'
  [[ $(accused) == 'n1/mlx5_1 n2/mlx5_2 n3/mlx5_7' ]]
}

@test "a NIC that a pod or a virtual machine takes is lent, and one without a driver is missing" {
  MODELS=amd fleet_up 2 "${QUICK[@]}"
  eventually "$PATIENCE" measured n1
  lend_to_pod n1 ionic_1
  # On its way to vfio, a function has no driver for a moment.
  unbind_driver n1 ionic_2
  sleep 1
  bind_to_vfio n1 ionic_2
  eventually "$PATIENCE" says n1 '^OK: 6 of 8 ports active, no faults; 2 not probed \(lent\)$'
  put_back n1 ionic_1
  grows n1 'probe_bytes_total\{device="ionic_1"'
  [[ -z $(accused) ]]

  forget n1
  unbind_driver n1 ionic_4
  start_node n1
  says n1 '^FAULT: .*port_missing .*has no driver'
  # `ports` has the same rails.
  eventually "$PATIENCE" is_above 0 n1 'port_up\{device="ionic_5",port="1",rail="5"'
  rail_is_5() { at n1 ports --format json | jq --exit-status '.ports[] | select(.device == "ionic_5") | .rail == "5"'; }
  eventually "$PATIENCE" rail_is_5
}

@test "after a repair the first probe says OK, also during a pause, which holds no device open" {
  fleet_up 4 "${QUICK[@]}"
  slow_port n2 mlx5_3 50
  slow_port n3 mlx5_1 85 receive
  eventually "$PATIENCE" says n2 'slow on transmit .* slow on receive'
  eventually "$PATIENCE" says n3 '^FAULT'
  bump_counter n2 mlx5_4 link_downed 3
  repair n3 mlx5_1
  run -0 at n3 status --probe
  eventually "$PATIENCE" says n2 flapping

  at n2 pause --for 1h
  (($(open_devices n2) == 0))
  run -1 at n2 status --probe
  repair n2 mlx5_3
  port_down n2 mlx5_4
  eventually "$PATIENCE" says n2 'mlx5_4:1 port_down'
  port_up n2 mlx5_4
  run -0 at n2 status --probe
  [[ $output == 'OK: 8 of 8 ports active, no faults; 8 not probed (paused)' ]]
  (($(open_devices n2) == 0))
  grows n1 'probes_skipped_total.*"paused"'
}

@test "agents of check work beside exporters, and heed their pauses and the jobs that they have seen" {
  fleet_up 3 'schedule: {slot: 1s}' 'probe: {max_duty: 1, duration: 10ms}'
  agents() { check_fleet --launcher "$(fleet_launcher)" --op write --devices =mlx5_0,mlx5_1 "$@"; }
  eventually "$PATIENCE" measured n1
  agents
  start_job n1 mlx5_0
  # Until the exporter has stopped yielding, and has seen it.
  sleep 5
  stop_job n1 mlx5_0
  at n2 pause --for 1h
  run -2 agents
  [[ $output == *'n1  busy, 2 links'* && $output == *'n2  paused, 8 links'* && $output != *'n3  paused'* ]]
  stop_node n2
  run -2 check_fleet --launcher "$(fleet_launcher)" --latency
  [[ $output == *'n2  paused'* ]]
  agents --force
}
