#!/usr/bin/env bats
# On the verbs double, with default settings.

load ../double/common

@test "through ten minutes of hangs, threads and memory stay level and all else goes on" {
  local node minute threads=() memory=()
  fleet_up 4
  eventually "$PATIENCE" measured
  hang_verbs n2 mlx5_3
  hang_sysfs n3 mlx5_5
  hang_verbs n4 mlx5_1 ibv_create_qp
  named() { says n2 '^FAULT: mlx5_3:1 nic_error' && says n3 '^FAULT: mlx5_5:1 nic_error' && says n4 '^FAULT: mlx5_1:1 nic_error'; }
  eventually 60 named >&3

  for minute in {1..10}; do
    always 55 named
    for node in 2 3 4; do
      grows n$node 'probe_bytes_total\{device="mlx5_7"'
      at n$node pause --for 1h
      at n$node resume
      : "${threads[node]:=$(resident n$node Threads)}" "${memory[node]:=$(resident n$node)}"
      echo "# minute $minute, n$node: $(resident n$node Threads) threads, $(resident n$node) KiB" >&3
      (($(resident n$node Threads) <= threads[node] + 8 && $(resident n$node) <= memory[node] + 2048))
    done
  done
  [[ $(raised | grep ' port ' | cut --delimiter=' ' --fields=1,3,4 | xargs) == 'n2 mlx5_3 nic_error n3 mlx5_5 nic_error n4 mlx5_1 nic_error' ]]
}
