#!/usr/bin/env bats
# The three scripts under Slurm. tests/system/slurm.bats has a fleet of 24.

load slurm

setup_file() { unpack_slurm; }

@test "a fault drains within the cap, the reason follows it, and only the scripts' own drain is resumed" {
  slurm_up 5 0 "${QUICK[@]}"
  job=$(slurm n1 sbatch --parsable --hold --nodelist n2 --chdir "$FLEET" --wrap true)
  port_down n2 mlx5_3
  eventually "$PATIENCE" says n2 FAULT
  settings FABRICPROBE_DRY_RUN=yes
  by_hand n2 prolog
  settings 'FABRICPROBE_DRAIN_REASONS="slow, pcie"'
  by_hand n2 prolog
  idle 5
  decided 'dry run: would drain.*mlx5_3:1 port_down'
  decided 'FABRICPROBE_DRAIN_REASONS leaves it out'

  settings
  slurm n1 scontrol release "$job"
  eventually "$PATIENCE" drained 'n2 fabricprobe: mlx5_3:1 port_down .*'
  decided "prolog of job $job on n2: FAULT: mlx5_3:1"
  port_down n2 mlx5_4
  port_up n2 mlx5_3
  eventually "$PATIENCE" says n2 '^FAULT: mlx5_4'
  by_hand n2 health-check
  drained 'n2 fabricprobe: mlx5_4:1 port_down .*'

  slurm n1 scontrol update NodeName=n1 State=DRAIN 'Reason=bad DIMM; see fabricprobe: too'
  for n in 1 3 4 5; do port_down n$n mlx5_$((n + 2)); done
  eventually "$PATIENCE" all_say FAULT
  for n in 1 3 4 5; do
    by_hand n$n health-check &
    checks+=($!)
  done
  wait "${checks[@]}"
  (($(decided ': drained: ' | wc --lines) == 2 && $(decided 'left in service, since 2 of 5 nodes are drained' | wc --lines) == 2))
  run -1 in_fleet "$FABRICPROBE" status --all --config "$FLEET/config.yaml"
  [[ $output == *'Left in service: 2 nodes'* ]]

  port_up n2 mlx5_4
  for n in 1 3 4 5; do port_up n$n mlx5_$((n + 2)); done
  slurm n1 scancel "$job"
  resumed() { for n in 1 2 3 4 5; do by_hand n$n health-check; done && drained 'n1 bad DIMM; see fabricprobe: too'; }
  eventually "$PATIENCE" resumed
}
