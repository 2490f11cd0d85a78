#!/usr/bin/env bats
# From a slow cable to a webhook, through the real Prometheus and Alertmanager with the shipped files.
# The first three tests follow one fault.

# bats file_tags=slow

load common
# shellcheck source=tests/dashboards/stack.bash
source "$BATS_TEST_DIRNAME/../dashboards/stack.bash"

setup_file() {
  export STACK=$BATS_FILE_TMPDIR
  start_notifications "$STACK"

  fresh_start "$(config)" 3>&-
  watch_lab "$STACK"
  eventually "$PATIENCE" links_pass 24
}

teardown_file() {
  stop_servers "$STACK"
  lab repair
}

# notified LINE...: the notifications so far are these, each as "STATUS RECEIVER ALERT NODE/DEVICE/RAIL...".
notified() {
  local lines
  lines=$(jq --raw-output '[.status, .receiver, (.alerts[].labels | .alertname, "\(.node // "")/\(.device // "")/\(.rail // "")")]
    | join(" ")' "$STACK/notifications")
  echo "$lines"
  [[ $lines == "$(printf '%s\n' "$@")" ]]
}

summary() { jq --raw-output --slurp '.[0].alerts[0].annotations.summary' "$STACK/notifications" | tee /dev/stderr; }

# No alert is so much as pending, but for those named.
only_active() {
  fetch "http://$PROMETHEUS/api/v1/alerts" |
    jq --exit-status '[.data.alerts[].labels.alertname] | unique | debug == $ARGS.positional' --args "$@"
}

port='page FabricprobePortFault n2/rxe0/0'

@test "one slow port gives one notification, which names it" {
  lab rate n2 0 50mbit
  eventually "$PATIENCE" notified "firing $port"
  [[ $(summary) =~ ^'n2 rxe0:1 (rail 0): slow on receive, '[0-9.]+'Mb/s of 9'[0-9.]+'Mb/s'$ ]]
  eventually "$PATIENCE" exactly 3 'link_fault.*rail="0",peer="n2".*blame="peer"'
  eventually "$PATIENCE" only_active FabricprobePortFault
}

@test "every dashboard query returns data, and every rule evaluates" {
  local MAY_BE_EMPTY='GPU|cables between|went down|Counters that moved|Not measured'
  for name in fleet matrix node job; do eventually 30 run_queries "$name" n2 60 2; done
  fetch "http://$PROMETHEUS/api/v1/rules" | jq --exit-status '[.data.groups[].rules[] | select(.health != "ok")] | debug == []'
}

@test "the repair resolves it, and nothing else was sent" {
  lab repair
  eventually "$PATIENCE" notified "firing $port" "resolved $port"
  eventually "$PATIENCE" only_active
}

@test "a whole slow rail gives one notification" {
  truncate --size=0 "$STACK/notifications"
  for node in $(lab nodes); do lab rate "$node" 1 50mbit; done
  eventually "$PATIENCE" notified 'firing page FabricprobeRailDegraded //1'
  [[ $(summary) == 'Rail 1: links fail from '* ]]
  eventually "$PATIENCE" only_active FabricprobeRailDegraded
  # Longer than Alertmanager's group interval.
  always 6 notified 'firing page FabricprobeRailDegraded //1'
}
