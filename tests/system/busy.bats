#!/usr/bin/env bats
# What is seen of ports that jobs use, on Soft-RoCE. A transfer takes far longer here than at 400 Gb/s, so only the
# duty is raised above the defaults.

load ../cluster/common

setup_file() {
  export LAB_DIR=$BATS_FILE_TMPDIR/lab
  lab up 4 2 --owner $$ 3>&-
  lab install "${LAB_JOB:-$(dirname "$FABRICPROBE")/tests/lab_job}"
  on_nodes '/run/lab/modprobe rdma_ucm'
}

teardown_file() { lab down; }

setup() {
  reset_exporters
  rm -f "$LAB_DIR"/share/logs/*.log
  stop_jobs
  rate=50
  # A count is paced by the line rate, and takes 8 s at this one.
  [[ $BATS_TEST_DESCRIPTION != *loss* ]] || rate=100
  lab rate-all "${rate}mbit"
  lab repair
}

settings() {
  printf '%s\n' 'peers: n[1-4]' 'key_file: /etc/fabricprobe/key' 'log_level: debug' "ports: {expected_rate: ${rate}Mb/s}" \
    "probe: {max_duty: 0.6, spot_checks: $1}"
}

# job SENDER RECEIVER RAIL MEBIBYTES STEP_SECONDS: the time of each step goes to the file job-SENDER-RAIL.
job() {
  lab on "$2" "lab_job 198.19.$3.${2#n}" >"$LAB_DIR/receiver" 3>&- &
  eventually "$PATIENCE" grep listening "$LAB_DIR/receiver" >/dev/null
  rm "$LAB_DIR/receiver"
  lab on "$1" "lab_job 198.19.$3.${2#n} $4 $5" >>"$LAB_DIR/job-$1-$3" 3>&- &
}

stop_jobs() {
  on_nodes 'pkill lab_job || true'
  rm -f "$LAB_DIR"/job-*
}

# step_time SENDER-RAIL...: the mean since the last call.
step_time() {
  local files=("${@/#/$LAB_DIR/job-}")
  awk '{sum += $1} END {print sum / NR}' "${files[@]}"
  truncate --size=0 "${files[@]}"
}

# keeps ALONE BESIDE: the two are times of a step.
keeps() { awk "BEGIN {print \"# the job keeps\", $1 / $2 * 100 \"%\"; exit $1 / $2 < 0.995}" >&3; }

# named: each fault and warning of a port that was ever raised, as "n2/rxe0/slow".
named() {
  local node
  for node in $(lab nodes); do
    sed -En "s/.* (fault|warning) raised: \{/{\"node\":\"$node\",/p" "$LAB_DIR/share/logs/$node.log"
  done | jq --slurp --raw-output 'map(select(.scope != "link" and .device) | "\(.node)/\(.device)/\(.reason)") | unique | join(" ")'
}

# has_named PATTERN. It reads the logs, since a scrape takes CPU time that an emulated guest needs for its packets.
has_named() { sleep 1 && [[ $(named) =~ $1 ]]; }

# finds_loss SECONDS FINDING: on n2's first port, five times of five.
finds_loss() {
  for _ in 1 2 3 4 5; do
    fresh_start "$(settings false)" 3>&-
    eventually "$PATIENCE" exactly 4 'port_bandwidth_ratio\{device="rxe1".*"transmit"'
    lab loss n2 0 0.1
    eventually "$1" has_named n2/rxe0/lossy >&3
    some "n2 $2\\{device=\"rxe0\".*\"lossy\""
    [[ $(named) =~ ^(n2/rxe0/[a-z]+ ?)+$ ]]
  done
  lab repair
  eventually 180 none 'port_(fault|warning)' >&3
}

@test "0.1% loss on an idle port is its fault within 90 s" { finds_loss 90 port_fault; }

@test "0.1% loss on a busy port is its warning within 5 minutes" {
  job n1 n2 0 12 6
  job n3 n4 0 12 6
  finds_loss 300 port_warning
}

@test "spot checks read ports in the gaps of a job, and find the slow one" {
  local rail alone began
  lab rate n2 0 25mbit
  for rail in 0 1; do
    job n2 n1 $rail 12 6
    job n3 n4 $rail 12 6
  done
  sleep 12
  step_time n2-{0,1} n3-{0,1}
  sleep 42
  alone=$(step_time n2-{0,1} n3-{0,1})
  start_exporters "$(settings true)" 3>&-
  began=$SECONDS

  healthy_ports_passed() {
    sleep 10
    metrics | awk '/port_spot_ratio/ && $NF >= 0.75 && !/^n2 .*rxe0/ {print $1, substr($2, 1, 30)}' >>"$LAB_DIR/passed"
    (($(sort --unique "$LAB_DIR/passed" | wc --lines) == 7))
  }
  eventually 180 healthy_ports_passed >&3
  eventually $((began + 300 - SECONDS)) has_named '^n2/rxe0/slow_under_load$'
  echo "# the warning after $((SECONDS - began)) s" >&3
  some 'n2 port_warning\{device="rxe0".*"slow_under_load"'
  api n2 / | grep 'in a spot check'
  none 'port_fault|port_bandwidth_ratio'
  keeps "$alone" "$(step_time n2-{0,1} n3-{0,1})"

  stop_jobs
  eventually 120 some 'n2 port_fault\{device="rxe0".*"slow",direction="receive"' >&3
  [[ $(named) == 'n2/rxe0/slow n2/rxe0/slow_under_load' ]]
}

@test "a job that fills its ports all the time gets no warning, and is a reading itself" {
  local alone
  job n1 n2 0 32 0
  job n3 n4 0 32 0
  sleep 45
  alone=$(step_time n{1,3}-0)
  start_exporters "$(settings true)" 3>&-
  sleep 180
  keeps "$alone" "$(step_time n{1,3}-0)"
  exactly 4 'port_latest_ratio\{device="rxe0".*source="job"'
  [[ -z $(named) ]]
}
