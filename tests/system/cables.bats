#!/usr/bin/env bats
# Bad cables between the switches of a routed fabric, from the probe to the notification.

load routed
# shellcheck source=tests/dashboards/stack.bash
source "$BATS_TEST_DIRNAME/../dashboards/stack.bash"

setup_file() {
  export STACK=$BATS_FILE_TMPDIR
  start_routed_lab
  start_notifications "$STACK"
  INTERVAL=10s watch_nodes "$STACK" 15 "$(lab nodes)"
}

teardown_file() {
  stop_servers "$STACK"
  lab down
}

setup() { truncate --size=0 "$STACK/notifications" "$LAB_DIR"/share/logs/*.log; }

# So that a test which fails does not fail those after it.
teardown() {
  [[ -n ${BATS_TEST_COMPLETED-} ]] || {
    show_logs
    mend_all
    eventually 180 nothing_is_reported
  }
}

# notified LINE...: the notifications of this test are these, each as its status and its alerts.
notified() {
  [[ $(jq --raw-output '[.status, (.alerts[].labels | .alertname, .cable)] | join(" ")' \
    "$STACK/notifications" | tee /dev/stderr) == "$(printf '%s\n' "$@")" ]]
}

# is_named_until ID PATTERN REPAIR...
is_named_until() {
  timed named 300 is_reported "$1" "$2"
  eventually "$PATIENCE" notified "firing FabricprobeCableFault $1"
  "${@:3}"
  timed cleared 60 nothing_is_reported
  eventually "$PATIENCE" notified {firing,resolved}" FabricprobeCableFault $1"
  only_cables "$1"
}

@test "an uplink at 40% of its speed" {
  slow_link leaf1 spine2
  is_named_until 198.19.201.5 'the cable from 198.19.101.254 to 198.19.201.5: slow' mend leaf1 spine2
}

@test "an uplink that loses 2%" {
  drop_in leaf2 forward 'oifname spine3 numgen random mod 100 < 2'
  is_named_until 198.19.202.7 'the cable from .*: lossy' drop_nothing_in leaf2
}

@test "a downlink that drops all data while it stays up" {
  drop_in spine1 forward 'oifname leaf3 udp dport 4791 udp length > 8'
  is_named_until 198.19.203.2 'the cable from .*: unreachable' drop_nothing_in spine1
}

@test "a downlink that drops traces too is named by its two switches" {
  drop_in spine4 postrouting 'oifname leaf1'
  is_named_until 198.19.101.254 'one of the links between 198.19.20[23].9 and .*: unreachable' drop_nothing_in spine4
}

@test "with one spine that never answers, a slow link from it is still named" {
  drop_in spine3 output 'icmp type time-exceeded'
  slow_link spine3 leaf2
  is_named_until 198.19.202.6 'the cable from a switch that does not answer to .*: slow' mend spine3 leaf2
  drop_nothing_in spine3
}

@test "an uplink that routing has withdrawn is a warning" {
  lab withdraw leaf3 spine2
  timed 'warned of' 600 is_reported 198.19.203.5 withdrawn
  exactly 0 'cable_fault.cable="198.19.20([12]|3.[379])'
  lab withdraw leaf3
  timed cleared 180 nothing_is_reported
}

@test "check names a cable by the cabling file, and counts those that it took" {
  {
    echo node,device,switch,switch_port,device_address,switch_address
    for leaf in 1 2 3; do
      for spine in 1 2 3 4; do
        echo "leaf$leaf,swp5$spine,spine$spine,swp$leaf,198.19.20$leaf.$((2 * spine)),198.19.20$leaf.$((2 * spine + 1))"
      done
    done
  } >"$LAB_DIR/share/cabling.csv"
  reconfigure "$(settings 'cabling_file: /lab/cabling.csv')"
  lab on n1 fabricprobe doctor | grep "cables between switches: a probe's route is 198.19.101.254 198.19.201"
  lab on n1 fabricprobe check --op write --cover | tee /dev/stderr | grep 'covered 24 of the 24 directions'
  slow_link leaf1 spine1
  run lab on n1 fabricprobe check --op write --cover
  echo "$output"
  ((status == 1))
  [[ $output == *'rail 0, the cable from leaf1 port swp51 to spine1 port swp1: slow'* && $output != *Suspects* ]]
}
