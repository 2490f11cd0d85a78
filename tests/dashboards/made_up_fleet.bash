# shellcheck shell=bash
# A real Prometheus that scrapes made-up nodes with eight rails. With 1,000 of them it needs some 4 GB of memory.

PROMETHEUS=127.0.0.1:18590
# shellcheck source=tests/dashboards/stack.bash
source "$(dirname "${BASH_SOURCE[0]}")/stack.bash"

# value QUERY
value() { ask query "query=$1" | jq --exit-status --raw-output '.data.result[0].value[1] // empty'; }

# watch_made_up_fleet FOLDER NODES INTERVAL [NAME_PREFIX]: waits until the first alert fires. RULES=none leaves out the rules.
watch_made_up_fleet() {
  local exporters=127.0.0.1:18591 ready="count(instance:fabricprobe_node:info) == $2 and on () ALERTS{alertstate=\"firing\"}"
  mkdir "$1/fleet"
  awk -v nodes="$2" -v now="$EPOCHSECONDS" -v folder="$1/fleet" -v prefix="${4:-}" -f "$dashboards/../tests/dashboards/made_up_fleet.awk"
  run_server "$1" exporters "$(lab tool busybox)" httpd -f -p "$exporters" -h "$1/fleet"
  hurried "$dashboards/prometheus/rules.yml" 1 >"$1/rules.yml"
  [[ ${RULES:-} != none ]] || { : >"$1/rules.yml" && ready="count(fabricprobe_node_info) == $2"; }
  jq --null-input --argjson nodes "$2" --arg exporters "$exporters" --arg interval "$3" '{
    global: {scrape_interval: $interval, scrape_timeout: $interval, evaluation_interval: $interval},
    rule_files: ["rules.yml"],
    scrape_configs: [{job_name: "fleet", static_configs: [range($nodes)
      | {targets: [$exporters], labels: {instance: "gpu\(.):18520", __metrics_path__: "/gpu\(.)"}}]}]
  }' >"$1/prometheus.yml"
  start_prometheus "$1"
  eventually 400 value "$ready" >/dev/null
}
