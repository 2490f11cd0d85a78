#!/usr/bin/env bats
# The machines that people buy, with no `ports` section: first healthy, then broken.

load common

# The node with the dead and the missing port starts without any memory of them, as a diskless one does.
healthy_then_broken() {
  local devices slow dead missing
  MODELS=$1 fleet_up 4 "${QUICK[@]}"
  eventually "$PATIENCE" measured
  eventually "$PATIENCE" all_say '^OK: .* no faults$'
  [[ -z $(raised) ]]

  mapfile -t devices < <(compute_devices "$1")
  slow=${devices[1]} dead=${devices[2]} missing=${devices[5]}
  forget n3
  slow_port n2 "$slow" 60 transmit
  port_down n3 "$dead"
  remove_nic n3 "$missing"
  start_node n3
  eventually "$PATIENCE" says n2 "^FAULT: $slow:1 slow on transmit [^;]*$"
  eventually "$PATIENCE" says n3 "^FAULT: $dead:1 port_down .* $missing:1 port_missing"
  [[ $(accused) == "$(printf '%s\n' "n2/$slow" "n3/$dead" "n3/$missing" | sort | xargs)" ]]
}

@test "DGX H100, with its storage NICs" { healthy_then_broken dgx_h100; }

# bats test_tags=slow
@test "DGX B200, without root" {
  # shellcheck disable=SC2034 # fleet.bash reads it
  ((EUID != 0)) || RUN_AS=nobody
  healthy_then_broken dgx_b200
  ask_node n1 /api/v1/status | jq --exit-status '[.ports[].device | select(test("^mlx5_[0-3]$"))] == []'
}

# bats test_tags=slow
@test "an Azure VM" { healthy_then_broken azure_nd; }
# bats test_tags=slow
@test "AMD Pollara, on which one queue pair reaches 60%, on routed rails beside a storage subnet" { healthy_then_broken amd_storage; }
@test "Broadcom, with late counters and a front-end bond" { healthy_then_broken broadcom; }
# bats test_tags=slow
@test "an SR-IOV host" { healthy_then_broken sriov; }

@test "a pair of Sparks, which has no witness" {
  MODELS=spark fleet_up 2 "${QUICK[@]}"
  eventually "$PATIENCE" measured
  eventually "$PATIENCE" all_say '^OK: 2 of 4 ports active, no faults$'
  [[ -z $(raised) ]]

  slow_port n2 rocep1s0f0 60 transmit
  eventually "$PATIENCE" says n2 '^WARNING: rocep1s0f0:1 to .* slow on transmit'
  repair n2 rocep1s0f0
  stop_node n2
  port_down n2 rocep1s0f0
  start_node n2
  says n2 '^FAULT: rocep1s0f0:1 port_down .* roceP2p1s0f0:1 port_down'
  remove_nic n2 rocep1s0f0
  eventually "$PATIENCE" says n2 '^FAULT: rocep1s0f0:1 port_missing'
}

# bats test_tags=slow
@test "a ring of Sparks has no link where it has no cable, and a lent twin keeps probes off its cable" {
  MODELS=spark_ring fleet_up 3 "${QUICK[@]}"
  eventually "$PATIENCE" measured
  eventually "$PATIENCE" all_say '^OK: 4 of 4 ports active, no faults$'
  eventually "$PATIENCE" check_fleet --op write
  lend_to_pod n1 roceP2p1s0f0
  eventually "$PATIENCE" says n1 '1 not probed \(busy\); 1 not probed \(lent\)$'
  stop_node n1
  start_node n1
  eventually "$PATIENCE" says n1 '1 not probed \(busy\); 1 not probed \(lent\)$'
}

# bats test_tags=slow
@test "a fleet of all models, of which two leave the same sockets empty, raises no fault" {
  MODELS='dgx_h100 amd spark azure_nd dgx_b200 broadcom spark_crossed sriov plain plain azure_nd sriov' fleet_make 12 "${QUICK[@]}"
  for node in n9 n10; do port_down $node mlx5_6; done
  fleet_start
  eventually "$PATIENCE" measured n1 n2 n3 n4 n5 n6 n7 n8 n11 n12
  # The one B200 has a storage port that no other node has a partner for.
  eventually "$PATIENCE" all_say '^OK: ' n1 n2 n3 n4 n6 n7 n8 n9 n10 n11 n12
  [[ -z $(raised) ]]
}

@test "a job is seen on a twin function, on a virtual function and in TCP" {
  MODELS='spark spark sriov sriov amd amd' fleet_make 6 "${QUICK[@]}"
  start_job n1 roceP2p1s0f0
  start_job n3 mlx5_8
  start_tcp_job n5 ionic_0
  fleet_start
  grows n3 'probe_bytes_total\{device="mlx5_1"'
  grows n5 'probe_bytes_total\{device="ionic_1"'
  grows n2 'probes_skipped_total.*"rocep1s0f0".*"busy"'
  (($(total n1 probe_bytes_total) + $(total n2 probe_bytes_total) == 0))
  for port in n3/mlx5_0 n4/mlx5_0 n5/ionic_0 n6/ionic_0; do
    (($(total "${port%/*}" "probe_bytes_total\{device=\"${port#*/}\"") == 0))
  done
  [[ -z $(raised) ]]
}
