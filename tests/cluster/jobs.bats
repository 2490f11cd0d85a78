#!/usr/bin/env bats
# Jobs come first.

load common

quiet() { config 'peers=peers: n[1-3]' slot=1s 'probe=quiet_period: 6s'; }

setup_file() {
  fresh_start "$(quiet)" n1 n2 n3 3>&-
  eventually "$PATIENCE" links_pass 12
}

# job ARGUMENT...: writes from n1 to n2 on rail 0.
job() {
  lab on n2 timeout "$PATIENCE" ib_write_bw -d rxe0 -F "$@" >/dev/null 3>&- &
  listening() { lab on n2 ss --listening --tcp --numeric | grep :18515; }
  eventually "$PATIENCE" listening
  lab on n1 timeout "$PATIENCE" ib_write_bw -d rxe0 -F "$@" n2 >/dev/null
  wait $!
}

# The microseconds for which the job's two ports have carried timed transfers.
probed() { metrics n1 n2 | awk '/probe_seconds_total\{device="rxe0"/ {sum += $NF} END {printf "%d\n", sum * 1e6}'; }

@test "a job's ports get light probes only, until the quiet period is over" {
  job --duration 14 3>&- &
  local running=$! before light
  eventually "$PATIENCE" exactly 2 'port_not_probed\{device="rxe0".*reason="busy"'
  sleep 1
  before=$(probed) light=$(total 'n1 probes_total\{device="rxe0"')
  wait $running
  [[ $(probed) == "$before" ]]
  (($(total 'n1 probes_total\{device="rxe0"') > light))

  grows_by 2000000 'n1 probe_bytes_total\{device="rxe0"'
  [[ -z $(accused) ]]
}

# bats test_tags=slow
@test "a job with gaps is left alone, and a trickle of keepalives is no job" {
  # A second of writes in every five, over one connection.
  job --iters 600 --burst_size 200 --rate_limit 0.02 --rate_units g --rate_limit_type SW 3>&- &
  local running=$! before
  eventually "$PATIENCE" some 'n1 port_not_probed\{device="rxe0".*reason="busy"'
  sleep 1
  before=$(total 'n1 probe_bytes_total\{device="rxe0"')
  wait $running
  [[ $(total 'n1 probe_bytes_total\{device="rxe0"') == "$before" ]]

  lab on n1 'touch /run/keepalive; while [ -e /run/keepalive ]; do echo alive >/dev/udp/198.19.0.2/9; sleep 0.2; done' &>/dev/null 3>&- &
  grows_by 6000000 'n1 probe_bytes_total\{device="rxe0"'
  lab on n1 rm /run/keepalive
}

# bats test_tags=slow
@test "a pause stops probing to and from a node, and survives a restart" {
  lab on n3 fabricprobe pause --for 1h --reason 'firmware update'
  start_exporters "$(quiet)" n3
  some 'n3 paused 1'
  grows_by 4 'n1 probes_skipped_total.*"paused"'
  [[ $(total 'n3 (probes|probe_seconds)_total') == 0 ]]
  lab on n3 fabricprobe resume
  eventually "$PATIENCE" links_pass 12
}
