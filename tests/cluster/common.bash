# shellcheck shell=bash
# What the tests of a running cluster share. Their time limits are there only to end a hang, and are far above
# what the benchmark measures.

# shellcheck source=tests/lab/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lab/helpers.bash"

# shellcheck disable=SC2034
PATIENCE=90

# config [KEY=VALUE...]: a configuration with short slots. The keys are peers, slot, mark, ports, probe and more.
# The mark is low because four emulated guests on two cores take up to a third from each other's readings.
config() {
  local peers='peers: n[1-4]' slot=3s mark=0.65 ports='expected_rate: 100Mb/s' probe='quiet_period: 1s' more=
  (($# == 0)) || local "$@"
  printf '%s\n' "$peers" 'key_file: /etc/fabricprobe/key' 'log_level: debug' "schedule: {slot: $slot}" \
    "ports: {$ports}" "probe: {max_duty: 1, pass_ratio: $mark, $probe}" "$more"
}

# fresh_start CONFIG_TEXT [NODE...]: a healthy fabric, and exporters that remember nothing.
fresh_start() {
  reset_exporters
  lab repair
  rm -f "$LAB_DIR"/share/logs/*.log
  start_exporters "$@"
}

teardown() { [[ ${BATS_TEST_COMPLETED:-} ]] || LOG_LINES=60 show_logs; }

links_pass() { exactly "$1" 'link_pass.* 1$'; }

# total PATTERN: the sum of the matching samples.
total() { metrics | grep --extended-regexp -- "$1" | awk '{sum += $NF} END {printf "%d\n", sum}'; }
at_least() { (($(total "$2") >= $1)); }

# grows_by COUNT PATTERN: waits for a sum of counters to rise.
grows_by() { eventually "$PATIENCE" at_least $(($(total "$2") + $1)) "$2"; }

# raised [NODE...]: the faults that the logs have raised since the last fresh start, as a JSON array.
raised() {
  local node
  for node in $(named_or_all "$@"); do
    sed -n "s/.* fault raised: {/{\"node\":\"$node\",/p" "$LAB_DIR/share/logs/$node.log" 2>/dev/null
  done | jq --slurp --compact-output .
}

# accused: the ports that have ever been accused, as "n2/rxe0 n3/rxe1".
accused() { raised | jq --raw-output 'map(select(.scope != "link") | "\(.node)/\(.device)") | unique | join(" ")'; }

# reconfigure CONFIG_TEXT [NODE...]: changes the file under the running exporters.
reconfigure() {
  printf '%s\n' "$1" >"$LAB_DIR/share/next.yaml"
  on_nodes 'cp /lab/next.yaml /etc/fabricprobe/config.yaml' "${@:2}"
}

# install_srun: /lab/srun, which starts its command over ssh.
install_srun() {
  cat >"$LAB_DIR/share/srun" <<'SCRIPT'
#!/bin/bash
while [[ $1 == --* ]]; do
  [[ $1 != --nodelist=* ]] || host=${1#*=}
  shift
done
exec ssh "$host" "$(printf '%q ' "$@")"
SCRIPT
  chmod +x "$LAB_DIR/share/srun"
}
