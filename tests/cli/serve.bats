#!/usr/bin/env bats
# The exporter, on a machine without RDMA.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

http_status() { get "$@" --output /dev/null --write-out '%{http_code}' || true; }

logged_times() { (($(grep -c "$2" log) >= $1)); }

# In a network namespace of its own, in which `inside` runs a command.
start_isolated_server() {
  unshare -rn "$FABRICPROBE" serve --config config.yaml --state-dir state 2>>log 3>&- &
  server=$!
}

inside() { nsenter --target "$server" --user --net --preserve-credentials "$@"; }

@test "without a device it answers, says why, and stops cleanly" {
  start_server
  has_metric 'ports 0'
  run -0 get /metrics
  printed 'fabricprobe_no_ports_info{reason="no RDMA device'
  stop_server TERM
  [[ $(grep -c 'no RDMA device' log) == 1 ]]
  start_server
  stop_server INT
}

@test "HTTP is read-only" {
  start_server
  [[ $(http_status /-/healthy) == 200 ]]
  [[ $(http_status /metrics --head) == 200 ]]
  [[ $(http_status /metrics --data x) == 405 ]]
  [[ $(http_status /absent) == 404 ]]
  [[ $(http_status '/api/v1/links?limit=%zz') == 400 ]]
}

@test "a port in use is explained" {
  fabricprobe keygen key
  configure 'key_file: key'
  start_server
  run -2 timeout 5 "$FABRICPROBE" serve --config config.yaml --state-dir state --listen "127.0.0.1:$web_port"
  printed 'already in use; stop what uses it, or change web.listen'
  run -2 timeout 5 "$FABRICPROBE" serve --config config.yaml --state-dir state --listen "127.0.0.1:$(free_port)"
  printed 'change control.port'
}

@test "a bad reload keeps the old configuration until it is repaired" {
  fabricprobe keygen key
  configure 'peers: 127.0.0.[1-2]' 'key_file: key' 'node_name: 127.0.0.1'
  start_server
  configure 'peers: 127.0.0.[1-' 'key_file: key'
  eventually has_metric 'config_last_reload_successful 0'
  has_metric 'peers 1'
  grep 'config.yaml:1: ' log
  configure 'peers: 127.0.0.[1-3]' 'key_file: key' 'node_name: 127.0.0.1'
  eventually has_metric 'peers 2'
  has_metric 'config_last_reload_successful 1'
}

@test "SIGHUP reloads, and does not end it" {
  start_server
  kill -HUP "$server"
  eventually logged_times 2 'this node is'
  get /-/healthy
}

@test "numbers ignore a locale with a decimal comma" {
  localedef -i de_DE -f ISO-8859-1 "$PWD/comma" || skip 'the locales package is not installed'
  [[ $(env LOCPATH="$PWD" LC_ALL=comma locale decimal_point) == , ]]
  add_nic madeup0 0000:18:00.0 '2.5 Gb/sec (1X SDR)'
  LOCPATH=$PWD LC_ALL=comma start_server
  run -0 get /metrics
  [[ ! $output =~ [0-9],[0-9] ]]
  awk '/^fabricprobe_port_rate_bytes/ { rate = $2 } END { exit rate != 312500000 }' <<<"$output"
}

@test "a listen address without a host takes both families" {
  grep -qs '^0\{31\}1 ' /proc/net/if_inet6 || skip 'this machine has no IPv6 loopback'
  listen=":$web_port" start_server
  url="http://[::1]:$web_port" get /-/healthy
}

@test "a pause takes hold, survives a restart, and ends with resume" {
  start_server
  run -0 fabricprobe pause --state-dir state --for 2h --reason 'firmware update'
  eventually has_metric 'paused 1'
  stop_server
  start_server
  has_metric 'paused 1'
  run -0 get /api/v1/status
  printed_json '.pause.reason == "firmware update"'
  run -0 fabricprobe resume --state-dir state
  eventually has_metric 'paused 0'
}

@test "a port that is down stays a fault across a restart, and is announced once" {
  local fault='port_fault{device="madeup0",port="1",rail="0",reason="port_down",direction="both"} 1'
  add_nic madeup0 0000:18:00.0 '400 Gb/sec (4X NDR)'
  start_server
  has_metric 'port_not_probed{device="madeup0",port="1",rail="0",reason="local_setup"} 1'
  set_state madeup0 '1: DOWN'
  eventually has_metric "$fault"
  stop_server
  start_server
  has_metric "$fault"
  [[ $(grep -c 'fault raised' log) == 1 ]]
  set_state madeup0 '4: ACTIVE'
  eventually grep 'fault cleared' log
}

@test "a damaged state file does not stop it" {
  mkdir state
  echo '{"form' >state/faults.json
  start_server
  grep 'faults.json: damaged' log
}

@test "a node finds itself when its address comes up late, and takes overrides by name and by address" {
  unshare -rn ip link add name late0 type veth peer name late1 || skip 'cannot make a network namespace with a veth'
  add_nic madeup0 0000:18:00.0 '400 Gb/sec (4X NDR)'
  add_nic madeup1 0000:3b:00.0 '400 Gb/sec (4X NDR)'
  fabricprobe keygen key
  configure 'peers: 192.0.2.1' 'key_file: key' 'node_name: n1' 'overrides:' \
    '  - {nodes: n1, devices: madeup0, rail: named}' '  - {nodes: 192.0.2.1, devices: madeup1, rail: numbered}'
  start_isolated_server
  has_rails() { "$@" --format json | jq --exit-status '[.ports[].rail] == ["named", "numbered"]'; }
  eventually grep 'is not among the peers' log
  inside ip link add name late0 type veth peer name late1
  inside ip address add 192.0.2.1/32 dev late0
  inside ip link set late0 up
  eventually grep 'this node is 192.0.2.1' log
  eventually has_rails fabricprobe status --state-dir state
  has_rails inside "$FABRICPROBE" ports --config config.yaml
}

@test "a second exporter leaves the first one's status socket alone, but replaces a dead one" {
  add_nic madeup0 0000:18:00.0 '400 Gb/sec (4X NDR)'
  start_server --node-name first
  timeout 20 "$FABRICPROBE" serve --config config.yaml --state-dir state --listen "127.0.0.1:$(free_port)" 2>second 3>&- &
  eventually grep 'another exporter answers' second
  kill $!
  run -0 fabricprobe status --state-dir state --format json
  printed_json '.node == "first"'
  stop_server KILL || true
  start_server --node-name third
  run -0 fabricprobe status --state-dir state --format json
  printed_json '.node == "third"'
}

@test "pause, resume and status work with a bad configuration on disk" {
  add_nic madeup0 0000:18:00.0 '400 Gb/sec (4X NDR)'
  start_server
  configure 'log_levle: info'
  run -0 --separate-stderr fabricprobe status --state-dir state --format json
  printed_json '.faults == []'
  # shellcheck disable=SC2154 # bats sets it
  [[ $stderr == *'warning: config.yaml:1: '* ]]
  for typo in 'log_levle: info' 'peers: [n1'; do
    configure "$typo" 'state_dir: state'
    run -0 fabricprobe status
    printed 'going on with the state in state'
    run -0 fabricprobe pause --for 2h
    eventually has_metric 'paused 1'
    run -0 fabricprobe resume
    eventually has_metric 'paused 0'
  done
}

@test "a pause is taken, confirmed and ended while a reload hangs" {
  fabricprobe keygen key
  echo 127.0.0.1 >hosts
  configure 'peers_file: hosts' 'key_file: key' 'node_name: 127.0.0.1'
  start_server
  # The exporter's read of this pipe lasts as long as the test holds it open.
  mkfifo pipe
  exec 4<>pipe
  mv pipe hosts
  reads_hosts() { find "/proc/$server/fd" -lname "$PWD/hosts" | grep -q .; }
  eventually reads_hosts
  run -0 fabricprobe pause --state-dir state --for 2h
  [[ $output == 'probing is paused for 2h' ]]
  has_metric 'paused 1'
  run -0 fabricprobe resume --state-dir state
  has_metric 'paused 0'
  fabricprobe pause --state-dir state --for 1s
  eventually has_metric 'paused 0'
  reads_hosts
}

@test "pause fails if no exporter confirms it" {
  run -2 fabricprobe pause --state-dir state --for 2h
  printed 'no running exporter confirmed'
  start_server
  has_metric 'paused 1'
  run -2 fabricprobe pause --state-dir other --for 2h
  printed 'if one runs with another state_dir'
  kill -STOP "$server"
  run -2 fabricprobe resume --state-dir state
  printed 'did not confirm'
  kill -CONT "$server"
  eventually has_metric 'paused 0'
}

@test "a damaged pause holds, and counts as a failed reload until it is replaced" {
  mkdir state
  echo '{"form' >state/pause.json
  start_server
  kill -HUP "$server"
  eventually logged_times 2 'this node is'
  has_metric 'paused 1'
  has_metric 'config_last_reload_successful 0'
  [[ $(grep -c 'warn.*pause.json: damaged' log) == 1 ]]
  fabricprobe resume --state-dir state
  has_metric 'paused 0'
  has_metric 'config_last_reload_successful 1'
}
