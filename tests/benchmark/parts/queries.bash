# shellcheck shell=bash
# How long the fleet dashboard's queries take in a real Prometheus that scrapes a made-up fleet, with 8 rails a node.
# It needs some 4 GB of memory, and no lab.

PROMETHEUS=127.0.0.1:18590
# shellcheck source=tests/dashboards/stack.bash
source tests/dashboards/stack.bash

nodes=${NODES:-1000} exporters=127.0.0.1:18591
work=$(mktemp -d)
trap 'stop_servers "$work"; rm -r "$work"' EXIT

mkdir "$work/fleet"
awk -v nodes="$nodes" -v now="$EPOCHSECONDS" -v folder="$work/fleet" -f tests/dashboards/made_up_fleet.awk
run_server "$work" exporters "$(lab tool busybox)" httpd -f -p "$exporters" -h "$work/fleet"
jq --null-input --argjson nodes "$nodes" --arg exporters "$exporters" --arg rules "$dashboards/prometheus/rules.yml" '{
  global: {scrape_interval: "30s", scrape_timeout: "30s", evaluation_interval: "30s"},
  rule_files: [$rules],
  scrape_configs: [{job_name: "fleet", static_configs: [range($nodes)
    | {targets: [$exporters], labels: {instance: "gpu\(.):18520", __metrics_path__: "/gpu\(.)"}}]}]
}' >"$work/prometheus.yml"

# value QUERY
value() { ask query "query=$1" | jq --exit-status --raw-output '.data.result[0].value[1] // empty'; }
fleet_is_in() { value "count(instance:fabricprobe_node:info) == $nodes and on () ALERTS{alertstate=\"firing\"}"; }

start_prometheus "$work"
eventually 400 fleet_is_in >/dev/null

# The graphs read only these recorded series, so only these need a past: a day, at their present values.
ask query 'query={__name__=~"(job|rail):fabricprobe.*"}' | jq --raw-output --argjson until $((EPOCHSECONDS - 600)) '
  (.data.result[] | "\(.metric.__name__){\(.metric | del(.__name__) | to_entries | map("\(.key)=\"\(.value)\"") | join(","))} \(
    .value[1]) \(range($until - 86400; $until; 30))"), "# EOF"' >"$work/past"
stop_servers "$work" prometheus
"$(lab tool promtool)" tsdb create-blocks-from openmetrics --quiet "$work/past" "$work/series"
start_prometheus "$work"

rules_seconds() {
  fetch "http://$PROMETHEUS/api/v1/rules" | jq --exit-status '.data.groups[] | select(.name == "fabricprobe").evaluationTime | select(. > 0)'
}
eventually 120 rules_seconds >/dev/null
for _ in 1 2 3 4 5; do run_queries fleet gpu0 86400 60; done >"$work/times"

echo "The fleet dashboard over 24 h, on $nodes made-up nodes with $(value 'sum(scrape_samples_scraped)') series"
printf '%-36s %8s %14s\n' '' series 'slowest of 5'
awk -F'\t' '!($3 in worst) {order[++panels] = $3} $1 >= worst[$3] {worst[$3] = $1; series[$3] = $2}
  END {for (i = 1; i <= panels; i++) printf "%-36s %8d %12.3f s\n", order[i], series[order[i]], worst[order[i]]}' "$work/times"
printf '%-36s %8s %12.3f s\n' 'one evaluation of all rules' '' "$(rules_seconds)"
awk '$1 >= 1 {print "a query took over 1 s"; exit 1}' "$work/times"
