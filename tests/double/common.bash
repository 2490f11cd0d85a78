# shellcheck shell=bash
# What the tests on the double share. Their time limits are there only to end a hang.

# shellcheck source=tests/double/fleet.bash
source "$(dirname "${BASH_SOURCE[0]}")/fleet.bash"
bats_require_minimum_version 1.5.0

# shellcheck disable=SC2034
PATIENCE=90 QUICK=('schedule: {slot: 1s}' 'probe: {max_duty: 1, quiet_period: 2s, duration: 10ms}')

teardown() {
  [[ ${BATS_TEST_COMPLETED:-} ]] || tail --lines=8 "$FLEET"/*.log | cut --characters=-400
  fleet_down
}

# at NODE COMMAND [ARGUMENT...]: runs one of the program's commands there.
at() { on_node "$1" "$FABRICPROBE" "$2" --config "$FLEET/config.yaml" "${@:3}"; }

# check_fleet [ARGUMENT...]
check_fleet() { in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" "$@"; }

# says NODE PATTERN: its status line matches.
says() {
  local line
  line=$(at "$1" status) || true
  echo "$1: $line"
  [[ $line =~ $2 ]]
}

# all_say PATTERN [NODE...]
all_say() {
  local node nodes=("${@:2}")
  (($# > 1)) || mapfile -t nodes < <(fleet_nodes)
  for node in "${nodes[@]}"; do says "$node" "$1" || return; done
}

# measured [NODE...]: each of their compute ports has passing readings, both ways.
measured() {
  local node nodes=("$@")
  (($#)) || mapfile -t nodes < <(fleet_nodes)
  for node in "${nodes[@]}"; do
    ask_node "$node" /api/v1/status | jq --exit-status --arg devices "$(compute_devices "$node")" \
      '($devices | split("\n")) - [.ports[] | select(.transmit_ratio >= 0.9 and .receive_ratio >= 0.9) | .device] == []' || return
  done
}

# raised [NODE...]: each fault that the logs have raised, as "n2 port mlx5_3 slow transmit local".
raised() {
  local node nodes=("$@")
  (($#)) || mapfile -t nodes < <(fleet_nodes)
  for node in "${nodes[@]}"; do
    sed -n 's/.* fault raised: //p' "$FLEET/$node.log" |
      jq --raw-output --arg node "$node" '[$node, .scope, .device, .reason, .direction, .blame] | join(" ")'
  done
}

# accused: each port or host that has ever been accused, as "n2/mlx5_3 n3/".
accused() { raised | awk '$2 == "port" {print $1 "/" $3} $2 == "host" {print $1 "/"}' | sort --unique | xargs; }

# forget NODE: stops its exporter, and deletes what that has stored.
forget() { stop_node "$1" && rm -f "$FLEET/$1"/state/*; }

# total NODE PATTERN: the sum of the matching samples.
total() { ask_node "$1" /metrics | grep --extended-regexp "^fabricprobe_$2" | awk '{sum += $NF} END {printf "%.0f\n", sum}'; }

# grows NODE PATTERN: waits until that sum has risen.
grows() {
  local before
  before=$(total "$@")
  eventually "$PATIENCE" is_above "$before" "$@"
}
is_above() { (($(total "${@:2}") > $1)); }
