#!/usr/bin/env bats
# Whom `check` measures, and what its agents leave behind. Agents run beside the switch.

load fleet
bats_require_minimum_version 1.5.0

setup_file() { fleet_up 2; }
teardown_file() { fleet_down; }

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { [[ ! -s check.pid ]] || kill "$(<check.pid)" 2>/dev/null || true; }

@test "check stops if no host of --against answers" {
  run -2 in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" --latency --against 198.18.0.254
  [[ $output == 'fabricprobe: no host of --against can take part; 198.18.0.254: '*refused* ]]
}

@test "a host with fewer ports than expected fails" {
  printf '%s\n' "sysfs_root: $FLEET/sys" 'ports: {expected_count: 9}' >config.yaml
  run -1 in_fleet "$FABRICPROBE" check n1 --config config.yaml --launcher 'env HOST={host}' --env "LD_PRELOAD=$DOUBLE" --latency
  [[ $output == *'port_missing (1 of 9 expected ports not active)'* ]]
}

@test "an RDMA address selects its port on the command line, but not in the configuration" {
  cp -a "$FLEET/sys" sys
  ln -sfn "$PWD/sys/devices/pci0000:10/0000:10:00.0/infiniband/mlx5_0" sys/class/infiniband/mlx5_0
  ln -sfn "$PWD/sys/devices/pci0000:10/0000:10:00.0" sys/class/infiniband/mlx5_0/device
  mkdir -p sys/class/infiniband/mlx5_0/device/net/switch
  printf '%s\n' 'peers: 198.18.0.254' 'sysfs_root: sys' >config.yaml
  links() {
    in_fleet "$FABRICPROBE" check --config config.yaml --launcher 'env HOST={host}' --env "LD_PRELOAD=$DOUBLE" \
      --latency --format json "$@" | jq '.links | length'
  }
  [[ $(links) == 8 && $(links 198.18.0.254) == 1 ]]
}

@test "an agent keeps copied libraries while it runs, and leaves nothing even if its script is killed" {
  local library copy
  library=$(ldd "$FABRICPROBE" | awk '/libyaml-cpp/ {print $1}')
  mkdir tmp broken
  touch "broken/$library"
  # shellcheck disable=SC2016
  echo 'echo $PPID >check.pid; echo $$ >script.pid; exec "${@:2}" > >(tee said)' >launcher
  in_fleet "$FABRICPROBE" check n1 --config "$FLEET/config.yaml" --launcher 'bash launcher {host}' --copy --latency --soak 1m \
    --env "LD_PRELOAD=$DOUBLE" --env "TMPDIR=$PWD/tmp" --env "LD_LIBRARY_PATH=$PWD/broken" &>log 3>&- &
  eventually 20 grep ready said
  # As a GPU helper starts.
  copy=$(echo tmp/*)
  LD_LIBRARY_PATH=$copy:broken "$copy/fabricprobe" --version
  kill -KILL "$(<script.pid)" "$(<check.pid)"
  rm check.pid
  eventually 20 rmdir tmp
}
