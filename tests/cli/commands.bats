#!/usr/bin/env bats
# The commands that print something and end.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

@test "help and version succeed, and bad usage exits with 2" {
  run -0 "$FABRICPROBE" --help
  printed serve
  run -0 "$FABRICPROBE" --version
  printed 'fabricprobe '
  run -2 "$FABRICPROBE"
  run -2 "$FABRICPROBE" dance
  run -2 fabricprobe ports --format xml
  printed json
}

@test "keygen writes a fresh private key and never overwrites" {
  umask 000
  run -0 fabricprobe keygen new/key
  [[ $(stat -c %a new/key) == 600 ]]
  key=$(<new/key)
  [[ $key =~ ^[0-9a-f]{64}$ && $output != *"$key"* ]]
  run -2 fabricprobe keygen new/key
  printed 'never overwritten'
  [[ $(<new/key) == "$key" ]]
  fabricprobe keygen other
  [[ $(<other) != "$key" ]]
}

@test "schedule lists every pair once, without byes" {
  run -0 fabricprobe schedule 'n[8-11]' N1 n9 --format json
  printed_json '.nodes == ["n1", "n8", "n9", "n10", "n11"]'
  printed_json '[.rounds[] | flatten | unique | length] == [4, 4, 4, 4, 4]'
  printed_json '[.rounds[][] | sort] | length == 10 and (unique | length) == 10'
  run -0 fabricprobe schedule n1 --format json
  printed_json '. == {nodes: ["n1"], rounds: []}'
}

@test "schedule takes its hosts from a file or the configuration, and flags win" {
  configure 'peers: a,b'
  run -0 fabricprobe schedule
  [[ $output == 'round 1: a - b' ]]
  printf 'c slots=8\nd slots=8\ne\n' >hosts
  run -0 fabricprobe schedule --peers-file hosts
  printed 'bye: e'
  configure
  run -2 fabricprobe schedule
  printed 'no hosts'
}

@test "a huge hostlist is refused at once, by its limit" {
  run -2 timeout 5 "$FABRICPROBE" schedule --config config.yaml 'n[1-999999999]'
  printed 65536
  configure 'peers: n[1-999999999]'
  run -2 timeout 5 "$FABRICPROBE" schedule --config config.yaml
  printed 'config.yaml:1: '
}

@test "a bad host file gives file and line" {
  printf 'n1\nn[2-\n' >hosts
  run -2 fabricprobe schedule --peers-file hosts
  printed 'hosts:2: '
}

@test "ports lists every port in rail order, with null for what is unknown" {
  add_nic madeup1 0000:18:00.0 '400 Gb/sec (4X NDR)'
  add_nic madeup0 0000:3b:00.0 '10 Gb/sec (4X SDR)'
  add_nic storage0 0000:5e:00.0 '100 Gb/sec (4X EDR)'
  set_state madeup0 '1: DOWN'
  configure 'ports: {select: madeup}'
  run -0 fabricprobe ports --format json
  printed_json '[.ports[] | [.device, .port, .state, .link_layer, .rate_bytes_per_second, .gid_index, .selected]] == [
    ["madeup1", 1, "active", "infiniband", 50e9, null, true],
    ["madeup0", 1, "down", "infiniband", null, null, true],
    ["storage0", 1, null, null, null, null, false]]'
  run -0 fabricprobe ports
  printed 'left out: not in ports.select'
}

@test "ports says so if there is no device, and fails on a root that does not exist" {
  run -0 fabricprobe ports
  printed 'no RDMA device'
  run -0 fabricprobe ports --format json
  printed_json '.ports == []'
  run -2 fabricprobe ports --sysfs-root absent
  printed 'absent is not a folder'
}

@test "check-config prints the duty and the length of a tournament" {
  fabricprobe keygen key
  configure 'peers: 127.0.0.[1-8]' 'key_file: key' 'node_name: 127.0.0.1'
  run -0 fabricprobe serve --check-config
  printed 'duty: 0.8'
  printed '8 nodes, 7 rounds, 35s'
  [[ $output != *warning* ]]
}

@test "check-config warns of a tight budget, and of a node that is not in the list" {
  fabricprobe keygen key
  configure 'peers: 127.0.0.[1-8]' 'key_file: key' 'node_name: 127.0.0.9' 'schedule: {slot: 1s}'
  run -0 fabricprobe serve --check-config
  printed 'raise probe.max_duty'
  printed 'is not among the peers'
}

@test "a bad configuration gives file, line and cause" {
  configure 'probe:' '  duration: 5ms' '  pass_ration: 0.8'
  run -2 fabricprobe serve --check-config
  printed 'config.yaml:3: '
  printed pass_ratio\'
  rm config.yaml
  run -2 fabricprobe ports
  printed 'config.yaml: No such file'
}

@test "serve refuses peers without a key, and says how to make one" {
  run -2 timeout 5 "$FABRICPROBE" serve --config config.yaml --state-dir state --peers '127.0.0.[1-2]'
  printed 'fabricprobe keygen'
}

@test "a key that every user can read is refused" {
  fabricprobe keygen key
  chmod 644 key
  run -2 fabricprobe serve --check-config --key-file key
  printed chmod
}

@test "pause needs a sensible length and a folder that it can write" {
  run -2 fabricprobe pause --state-dir state
  run -2 fabricprobe pause --state-dir state --for soon
  printed soon
  run -2 fabricprobe pause --state-dir state --for 2400000h
  [[ ! -e state ]]
  run -2 fabricprobe pause --state-dir config.yaml --for 2h
  printed 'cannot write'
}

@test "check refuses flags that cannot work" {
  run -2 fabricprobe check 127.0.0.1 --duration 10s --timeout 1s
  printed '--timeout must be longer'
  unset SLURM_JOB_NODELIST
  run -2 fabricprobe check --srun --pass-ratio 90%
  printed 'not a Slurm allocation'
  run -2 fabricprobe check 127.0.0.1 127.0.0.2
  printed 'check --ssh'
}

@test "status cannot tell without an exporter, or without a port" {
  run -2 fabricprobe status --state-dir state --format json
  printed_json '.error | startswith("no exporter answers")'
  start_server
  run -2 fabricprobe status --state-dir state
  printed 'UNKNOWN: no RDMA device'
}

@test "check-config warns if no transfer fits the budget" {
  configure 'probe: {duration: 600ms}' 'schedule: {slot: 2m}'
  run -0 fabricprobe serve --check-config
  printed 'no room for even one transfer'
}

@test "a state file that is written in part is an error with its cause, and replaces nothing" {
  fabricprobe resume --state-dir state
  cp state/pause.json before
  trap '' XFSZ
  run -2 prlimit --fsize=20 "$FABRICPROBE" pause --config config.yaml --state-dir state --for 2h
  printed 'File too large'
  cmp before state/pause.json
}

@test "a node under its short and its full name gets a warning" {
  fabricprobe keygen key
  run -0 fabricprobe serve --check-config --key-file key --node-name n2 --peers n1,n2,n1.cluster
  printed "warning: 'n1' and 'n1.cluster' are both in the list"
  run -0 fabricprobe schedule n1 n1.cluster
  printed 'paired with itself'
  run -0 fabricprobe schedule n1.a n1.b n10 127.0.0.1
  [[ $output != *warning* ]]
}

@test "ports goes by the node's name if the list of peers cannot be read" {
  add_nic madeup0 0000:18:00.0 '400 Gb/sec (4X NDR)'
  configure 'node_name: n1' 'peers_file: absent' 'overrides: [{nodes: n1, rail: mine}]'
  run -0 fabricprobe ports
  printed 'warning: absent'
  printed mine
}

@test "post-mortem turns a job's nodes and times into a link" {
  TZ=UTC run -0 fabricprobe post-mortem 'gpu[08-09]' --grafana http://localhost:3000/ --from 2027-01-09T14:30:00 --to 2027-01-09T15:00:00 --cluster 'a&b'
  [[ $output == 'http://localhost:3000/d/fabricprobe-job?from=1799505000000&to=1799507100000&var-job=a%26b&var-node=gpu08&var-node=gpu09' ]]
  run -2 fabricprobe post-mortem gpu08 --grafana http://localhost:3000 --from Unknown
}

@test "help and version are commands too" {
  [[ $(fabricprobe help) == *Subcommands:*post-mortem* && $(fabricprobe version) == "$(fabricprobe --version)" ]]
}
