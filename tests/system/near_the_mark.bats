#!/usr/bin/env bats
# On the verbs double, with default settings.

load ../double/common

@test "a port at 88% with 3% noise gets one fault that stands for twelve minutes, and no switch is blamed" {
  fleet_up 8
  eventually "$PATIENCE" measured
  slow_port n2 mlx5_3 88 transmit 3
  eventually 300 says n2 '^FAULT: mlx5_3:1 slow on transmit' >&3
  always 720 says n2 '^FAULT: mlx5_3:1 slow on transmit'
  raised
  [[ $(raised | grep --invert-match ' link .* unknown$') == 'n2 port mlx5_3 slow transmit local' ]]
  repair n2 mlx5_3
  run -0 at n2 status --probe
  [[ $output == OK:* ]]
}
