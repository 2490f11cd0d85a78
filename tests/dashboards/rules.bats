#!/usr/bin/env bats
# The rules under promtool, and the example's routes and inhibitions in a real Alertmanager.

unset LAB_DIR
# shellcheck source=tests/dashboards/stack.bash
source "$BATS_TEST_DIRNAME/stack.bash"

setup_file() {
  # Without integrations nothing is sent.
  sed '/webhook_configs:/d; /- url:/d' "$dashboards/alertmanager/alertmanager.yml" >"$BATS_FILE_TMPDIR/alertmanager.yml"
  ALERTMANAGER=127.0.0.1:0 start_alertmanager "$BATS_FILE_TMPDIR"
  eventually 60 grep 'Listening on' "$BATS_FILE_TMPDIR/alertmanager.log"
  ALERTMANAGER=$(sed -n 's/.*Listening on" address=//p' "$BATS_FILE_TMPDIR/alertmanager.log")
  export ALERTMANAGER
}

teardown_file() { stop_servers "$BATS_FILE_TMPDIR"; }

# gives EXPECTED ALERT...: fires alerts, written as "NAME LABEL=VALUE...", in a job of their own and with the
# severity that the rules give them. EXPECTED has "RECEIVER:NAME" for each notification.
gives() {
  local job=job$RANDOM$RANDOM severities
  severities=$(awk '$2 == "alert:" {alert = $3} $1 == "severity:" {print alert, $2}' "$dashboards/prometheus/rules.yml")
  jq --null-input --arg job "$job" --arg severities "$severities" '
    def object($by): map(split($by) | {(.[0]): .[1]}) | add;
    $ARGS.positional | map(split(" ") | "Fabricprobe\(.[0])" as $name
      | {labels: ({job: $job, alertname: $name, severity: ($severities | split("\n") | object(" "))[$name]} + (.[1:] | object("=")))})
    ' --args "${@:2}" | fetch --fail --header 'Content-Type: application/json' --data @- "http://$ALERTMANAGER/api/v2/alerts"
  eventually 20 notifications_are "$job" "$1" $(($# - 1))
}

notifications_are() {
  fetch "http://$ALERTMANAGER/api/v2/alerts/groups?filter=job=$1" | jq --exit-status --arg expected "$2" --argjson count "$3" '
    ([.[].alerts[]] | length) == $count and (
      map(select(.receiver.name != "nobody" and any(.alerts[]; .status.state == "active"))
        | "\(.receiver.name):\(.labels.alertname | ltrimstr("Fabricprobe"))") | sort | join(" ") | debug) == $expected'
}

@test "the example configurations are valid" {
  "$(lab tool promtool)" check config --lint=all --lint-fatal "$dashboards/prometheus/prometheus.yml"
  "$(lab tool amtool)" check-config "$dashboards/alertmanager/alertmanager.yml"
}

@test "each alert fires when it should, and only then" {
  "$(lab tool promtool)" test rules "$BATS_TEST_DIRNAME"/rules/*.yml
}

@test "a paused node gives no notification, and mutes no other" {
  gives '' 'NodePaused node=a peer=a' 'PortDown node=a device=d port=1' 'ExporterDown node=a' 'LinkDegraded node=b peer=a'
  gives ticket:FleetPaused 'NodePaused node=a peer=a' FleetPaused
  gives 'page:PortFault page:RailDegraded' 'NodePaused node=a peer=a' 'PortFault node=b device=d port=1' 'RailDegraded rail=0'
}

@test "one cause gives one notification" {
  local port='node=a device=d port=1 rail=0'
  gives page:PortDown "PortDown $port" 'PortDown node=b device=d port=1 rail=0' 'PortDown node=a device=e port=1 rail=1'
  gives page:PortFlapping "PortFlapping $port" "PortDown $port" "PortFault $port" "CoverageStale $port"
  gives page:RailDegraded 'RailDegraded rail=0' 'SwitchDegraded rail=0' "LinkDegraded $port" "CoverageStale $port"
  gives page:SwitchDegraded 'SwitchDegraded rail=0' "LinkDegraded $port"
  gives page:HostSlow 'HostSlow node=a' "PortFault $port reason=slow"
  gives ticket:PortNotProbed "PortNotProbed $port reason=local_setup" "CoverageStale $port"
  gives ticket:ConfigRejected 'ConfigRejected node=a' 'PeerMismatch node=a' "CoverageStale $port"
  gives ticket:ConfigRejected 'ConfigRejected node=a' 'NodePaused node=a peer=a'
  gives ticket:ClockSkew 'ClockSkew node=a' 'ExporterStuck node=a'
}

@test "two causes give two" {
  gives 'page:PortDown page:PortFault' 'PortDown node=a device=d port=1' 'PortFault node=a device=e port=1'
  gives 'page:RailDegraded ticket:LinkDegraded' 'RailDegraded rail=0' 'LinkDegraded node=a rail=1'
  gives 'page:HostSlow page:PortFault' 'HostSlow node=a' 'PortFault node=a device=d port=1 reason=mtu'
}
