#!/usr/bin/env bats
# Measuring healthy links, and telling a missing peer from a bad link.

load common

# bats test_tags=slow
@test "every link passes with a plain configuration, and Prometheus scrapes them" {
  fresh_start 'peers: n[1-4]
key_file: /etc/fabricprobe/key
ports: {expected_rate: 100Mb/s}
probe: {max_duty: 0.6}'
  cat >"$BATS_TEST_TMPDIR/prometheus.yml" <<'YAML'
global: {scrape_interval: 2s}
scrape_configs:
  - job_name: fabricprobe
    static_configs: [{targets: ['198.18.0.1:18520', '198.18.0.2:18520', '198.18.0.3:18520', '198.18.0.4:18520']}]
YAML
  eventually "$PATIENCE" links_pass 24
  api n1 /metrics | "$(lab tool promtool)" check metrics

  lab net timeout "$PATIENCE" "$(lab tool prometheus)" --config.file="$BATS_TEST_TMPDIR/prometheus.yml" \
    --storage.tsdb.path="$BATS_TEST_TMPDIR/data" --web.listen-address=127.0.0.1:9090 &>/dev/null 3>&- &
  scraped() {
    lab_curl --data 'query=sum(fabricprobe_link_pass)' http://127.0.0.1:9090/api/v1/query |
      jq --exit-status '.data.result[0].value[1] == "24"'
  }
  eventually "$PATIENCE" scraped
  lab_curl --request POST http://127.0.0.1:9090/-/quit || pkill -f "$BATS_TEST_TMPDIR/prometheus.yml"

  api n1 '/api/v1/links?limit=1' | jq --exit-status '(.links | length) == 2 and .next == "n2" and
    (.links[0] | .node == "n1" and .peer == "n2" and .pass and .latency_seconds > 0)'
  stop_exporters n1
  [[ $(<"$LAB_DIR/share/logs/n1.status") == 0 ]]
}

@test "write, read and send each pass, and none reads above the link's rate" {
  fresh_start "$(config 'peers=peers: n[1-2]' slot=1s 'probe=quiet_period: 1s, operations: [write, read, send]')" n1 n2
  eventually "$PATIENCE" links_pass 12
  metrics | awk '/link_bandwidth/ && $NF > 12500000 {print; bad = 1} END {exit bad}'
  # With a rate this high the probe has deep queues, and cannot finish by its deadline.
  reconfigure "$(config 'peers=peers: n[1-2]' slot=1s 'ports=expected_rate: 2Gb/s' 'probe=quiet_period: 0, operations: [send]')" n1 n2
  eventually "$PATIENCE" exactly 4 'link_fault.*"send".*blame="unknown"'
  [[ -z $(accused) ]]
}

# bats test_tags=slow
@test "a killed peer is a skip, accuses nobody, and is probed again when it returns" {
  local one_rail
  one_rail=$(config slot=1s 'ports=select: rxe0, expected_rate: 100Mb/s')
  fresh_start "$one_rail"
  eventually "$PATIENCE" links_pass 12
  signal_exporters KILL n2
  grows_by 6 'probes_skipped_total.*"peer_away"'
  links_pass 9
  start_exporters "$one_rail" n2
  eventually "$PATIENCE" links_pass 12
  [[ $(raised) == '[]' ]]
}

# bats test_tags=slow
@test "a node with the wrong key gets no probe" {
  fresh_start "$(config 'peers=peers: n[1-2]' slot=1s)" n1
  CLUSTER_KEY=$BATS_TEST_TMPDIR/other.key start_exporters "$(config 'peers=peers: n[1-2]' slot=1s)" n2
  local before
  before=$(lab on n1 cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts)
  grows_by 4 'n1 probes_skipped_total.*"key_mismatch"'
  grows_by 4 'n2 probes_skipped_total.*"key_mismatch"'
  [[ $(total ' probes_total') == 0 ]]
  [[ $(lab on n1 cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts) == "$before" ]]
  run lab on n2 fabricprobe doctor
  [[ $status == 1 && $output == *'peer n1: 198.18.0.1: the cluster keys differ'* ]]
}

# bats test_tags=slow
@test "with no peers, ports are probed in loopback, which counts as no link" {
  fresh_start 'ports: {expected_rate: 20Mb/s}
schedule: {slot: 1s}
probe: {max_duty: 1, quiet_period: 1s}' n1
  eventually "$PATIENCE" exactly 2 'loopback_pass.* 1$'
  none ' link_|port_bandwidth_ratio'
}

# bats test_tags=slow
@test "a bye is filled by a stand-in, and the budget holds" {
  fresh_start "$(config 'peers=peers: n[1-3]' slot=1s | sed 's/max_duty: 1/max_duty: 0.05/')" n1 n2 n3
  grows_by 12 'probes_skipped_total.*"budget"'
  grep --quiet 'stand_in write' "$LAB_DIR"/share/logs/n[123].log
  metrics | awk '/probe_seconds_total/ && $NF > 2 * 3 {print; bad = 1} END {exit bad}'
}
