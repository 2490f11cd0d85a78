#!/usr/bin/env bats
# Whom `check` measures, and what its agents leave behind.

load fleet
bats_require_minimum_version 1.5.0

setup_file() { fleet_up 2; }
teardown_file() { fleet_down; }

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { [[ ! -s check.pid ]] || on_node n1 kill "$(<check.pid)" 2>/dev/null || true; }

@test "check stops if no host of --against answers" {
  run -2 in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" --latency --against 198.18.0.254
  [[ $output == 'fabricprobe: no host of --against can take part; 198.18.0.254: '*refused* ]]
}

@test "a host with fewer ports than expected fails" {
  printf '%s\n' "sysfs_root: $FLEET/node/sys" 'ports: {expected_count: 9}' >config.yaml
  run -1 in_fleet "$FABRICPROBE" check n1 --config config.yaml --launcher "$(fleet_launcher)" --latency
  [[ $output == *'port_missing (1 of 9 expected ports not active)'* ]]
}

@test "an RDMA address selects its port on the command line, but not in the configuration" {
  mkdir -p "$FLEET/n2/sys/class/infiniband/mlx5_0/device/net/eth0"
  printf '%s\n' 'peers: 198.18.0.2' "sysfs_root: $FLEET/node/sys" >config.yaml
  links() {
    in_fleet "$FABRICPROBE" check --config config.yaml --launcher "$(fleet_launcher)" --latency --format json "$@" |
      jq '.links | length'
  }
  [[ $(links) == 8 && $(links 198.18.0.2) == 1 ]]
}

@test "a host of another architecture is told apart from one that is broken" {
  run -2 on_node n1 "$FABRICPROBE" check n1 --config "$FLEET/config.yaml" --launcher 'setarch linux32 env HOST={host}' --copy
  [[ $output == *"this program is for $(uname -m) and the host is $(setarch linux32 uname -m): install fabricprobe"* ]]
}

@test "an agent keeps copied libraries while it runs, and leaves nothing even if its script is killed" {
  local library copy
  library=$(ldd "$FABRICPROBE" | awk '/libyaml-cpp/ {print $1}')
  mkdir tmp broken
  touch "broken/$library"
  # shellcheck disable=SC2016
  echo 'echo $PPID >check.pid; echo $$ >script.pid; exec "${@:2}" > >(tee said)' >launcher
  on_node n1 "$FABRICPROBE" check n1 --config "$FLEET/config.yaml" --launcher 'bash launcher {host}' --copy --latency --soak 1m \
    --env "TMPDIR=$PWD/tmp" --env "LD_LIBRARY_PATH=$PWD/broken" &>log 3>&- &
  eventually 20 grep ready said
  # As a GPU helper starts.
  copy=$(echo tmp/*)
  LD_LIBRARY_PATH=$copy:broken "$copy/fabricprobe" --version
  on_node n1 kill -KILL "$(<script.pid)" "$(<check.pid)"
  rm check.pid
  eventually 20 rmdir tmp
}
