# shellcheck shell=bash
# How long the fleet dashboard's queries take in a real Prometheus that scrapes a made-up fleet, with 8 rails a node.
# It needs no lab.

# shellcheck source=tests/dashboards/made_up_fleet.bash
source tests/dashboards/made_up_fleet.bash

nodes=${NODES:-1000}
work=$(mktemp -d)
trap 'stop_servers "$work"; rm -r "$work"' EXIT
watch_made_up_fleet "$work" "$nodes" 30s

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
for _ in 1 2 3 4 5; do run_queries fleet gpu0000 86400 60; done >"$work/times"

echo "The fleet dashboard over 24 h, on $nodes made-up nodes with $(value 'sum(scrape_samples_scraped)') series"
printf '%-36s %8s %14s\n' '' series 'slowest of 5'
awk -F'\t' '!($3 in worst) {order[++panels] = $3} $1 >= worst[$3] {worst[$3] = $1; series[$3] = $2}
  END {for (i = 1; i <= panels; i++) printf "%-36s %8d %12.3f s\n", order[i], series[order[i]], worst[order[i]]}' "$work/times"
printf '%-36s %8s %12.3f s\n' 'one evaluation of all rules' '' "$(rules_seconds)"
awk '$1 >= 1 {print "a query took over 1 s"; exit 1}' "$work/times"
