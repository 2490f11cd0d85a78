#!/usr/bin/env bats
# 24 nodes under Slurm, with the exporter's default settings.

load ../double/slurm
# shellcheck source=tests/dashboards/stack.bash
source "$BATS_TEST_DIRNAME/../dashboards/stack.bash"

setup_file() {
  unpack_slurm
  slurm_up 24 30
  export STACK=$BATS_FILE_TMPDIR
  # At their real pace: the page must know what the health checks have decided.
  start_notifications "$STACK" 60
  INTERVAL=15s watch_nodes "$STACK" 60 "$(fleet_nodes)"
}

teardown() { [[ ${BATS_TEST_COMPLETED:-} ]] || tail "$FLEET"/{decisions,slurmctld,n2}.log | cut --characters=-400; }
teardown_file() {
  stop_servers "$STACK"
  fleet_down
}

fleet_status() { in_fleet "$FABRICPROBE" status --all --config "$FLEET/config.yaml"; }
each_node() { for node in $(fleet_nodes); do "$1" "$node" "${@:2}"; done; }

@test "a dead rail drains at most two, holds no job, and gives one page" {
  each_node port_down mlx5_5
  eventually "$PATIENCE" decided 'left in service, since most of the fleet'
  for _ in 1 2 3; do slurm n1 sbatch --nodes 20 --chdir "$FLEET" --wrap true; done
  no_job_waits() { [[ -z $(slurm n1 squeue --noheader | tee /dev/stderr) ]]; }
  eventually 240 no_job_waits
  (($(slurm n1 sinfo --noheader --Node --states drain | wc --lines) <= 2))
  run -1 fleet_status
  [[ $output == *'rail 5: port_down on most of the fleet; on 24 nodes, '* ]]
  eventually 180 test -s "$STACK/notifications"
  jq --exit-status --slurp 'map(select(.receiver == "page")) | length == 1
    and (.[0].alerts[0].annotations.summary | debug | test("; 2[2-4] nodes with faults were left in service"))' "$STACK/notifications"

  each_node port_up mlx5_5
  eventually 120 idle 24
}

@test "a switch that reboots leaves no fault 60 s later" {
  for _ in 1 2 3; do
    for n in 1 2 3 4 5 6 7 8; do port_down n$n mlx5_1; done
    sleep 3
    for n in 1 2 3 4 5 6 7 8; do port_up n$n mlx5_1; done
    sleep 3
  done
  sleep 54
  fleet_status
  eventually 120 idle 24
}

@test "one bad port drains its node and no other, and the repair resumes it" {
  slow_port n7 mlx5_3 50 receive
  eventually 120 drained 'n7 fabricprobe: mlx5_3:1 slow on receive \([^)]*\)'
  repair n7 mlx5_3
  eventually 120 idle 24
  decided 'health-check on n7: resumed'
}
