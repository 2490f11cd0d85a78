# shellcheck shell=bash
# Runs the real Prometheus and Alertmanager on the shipped files, and the dashboards' queries against them.
# The servers listen on 127.0.0.1: in the lab if LAB_DIR is set, beside a fleet on the double if FLEET is, and otherwise
# on the host.

# shellcheck source=tests/lab/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lab/helpers.bash"

dashboards=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../../dashboards")
: "${PROMETHEUS:=127.0.0.1:9090}" "${ALERTMANAGER:=127.0.0.1:9093}"

beside_servers() (exec_beside_servers "$@")
exec_beside_servers() {
  [[ -z ${LAB_DIR:-} ]] || exec lab net "$@"
  [[ -z ${FLEET:-} ]] || exec nsenter --target "$(<"$FLEET/init.pid")" --net "$@"
  exec "$@"
}
fetch() { beside_servers curl --disable --silent --show-error --noproxy '*' --max-time 60 "$@"; }

# run_server FOLDER NAME COMMAND...
run_server() {
  exec_beside_servers "${@:3}" &>"$1/$2.log" </dev/null 3>&- &
  echo $! >"$1/$2.pid"
}

# stop_servers FOLDER [NAME]
stop_servers() {
  local file pid
  for file in "$1"/${2:-*}.pid; do
    [[ -e $file ]] || continue
    pid=$(<"$file")
    kill "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
    rm "$file"
  done
}

# hurried FILE SECONDS: the file, with each minute of its waiting times cut to so many seconds.
hurried() {
  awk -v seconds="$2" '$1 ~ /^(for|keep_firing_for|group_wait|group_interval):$/ && $2 ~ /^[0-9]+m$/ {
    sub(/[0-9]+m$/, $2 * seconds "s") } {print}' "$1"
}

# start_prometheus FOLDER: on the prometheus.yml in that folder.
start_prometheus() {
  run_server "$1" prometheus "$(lab tool prometheus)" --config.file="$1/prometheus.yml" \
    --storage.tsdb.path="$1/series" --web.listen-address="$PROMETHEUS"
  eventually 120 fetch --fail "http://$PROMETHEUS/-/ready" >/dev/null
}

# watch_lab FOLDER: starts a Prometheus that scrapes the lab's nodes each second, and waits 4 s for a minute.
watch_lab() { watch_nodes "$1" 4 "$(lab nodes)"; }

# watch_nodes FOLDER SECONDS_FOR_A_MINUTE NODES: INTERVAL is that of the scrapes.
watch_nodes() {
  hurried "$dashboards/prometheus/rules.yml" "$2" >"$1/rules.yml"
  echo "$3" | jq --raw-input --slurp --arg alertmanager "$ALERTMANAGER" --arg interval "${INTERVAL:-1s}" '{
    global: {scrape_interval: $interval, evaluation_interval: $interval},
    rule_files: ["rules.yml"],
    alerting: {alertmanagers: [{static_configs: [{targets: [$alertmanager]}]}]},
    scrape_configs: [{job_name: "lab", static_configs: [{targets: [scan("[0-9]+") | "198.18.0.\(.):18520"]}]}]
  }' >"$1/prometheus.yml"
  start_prometheus "$1"
}

# start_alertmanager FOLDER: on the alertmanager.yml in that folder. Debian's build reads its templates from
# /usr/share, so it gets the unpacked ones there, in a mount namespace of its own.
start_alertmanager() {
  local program unshare=(unshare --mount)
  program=$(lab tool prometheus-alertmanager)
  ((EUID == 0)) || unshare+=(--map-root-user)
  run_server "$1" alertmanager "${unshare[@]}" sh -c 'mount --bind "$0" /usr/share && exec "$@"' "${program%/bin/*}/share" \
    "$program" --config.file="$1/alertmanager.yml" --storage.path="$1/alerts" --web.listen-address="$ALERTMANAGER" \
    --cluster.listen-address=
}

# start_notifications FOLDER [SECONDS]: an Alertmanager that waits so many seconds, or one, for a minute, and a receiver that adds each of its
# notifications to FOLDER/notifications.
start_notifications() {
  mkdir -p "$1/cgi-bin"
  touch "$1/notifications"
  cat >"$1/cgi-bin/hook" <<END
#!/bin/sh
head -c "\$CONTENT_LENGTH" | jq --compact-output . >>"$1/notifications"
printf 'Content-Type: text/plain\r\n\r\n'
END
  chmod +x "$1/cgi-bin/hook"
  run_server "$1" webhook "$(lab tool busybox)" httpd -f -p 127.0.0.1:5001 -h "$1"
  hurried "$dashboards/alertmanager/alertmanager.yml" "${2:-1}" | sed 's|:5001/|&cgi-bin/hook/|' >"$1/alertmanager.yml"
  start_alertmanager "$1"
}

# firing: prints "ALERT: SUMMARY" for each alert that fires, and fails if none does.
firing() {
  fetch "http://$PROMETHEUS/api/v1/alerts" | jq --exit-status --raw-output \
    '.data.alerts[] | select(.state == "firing") | "\(.labels.alertname): \(.annotations.summary)"'
}

# ask ENDPOINT PARAMETER=VALUE...
ask() {
  local parameter form=()
  for parameter in "${@:2}"; do form+=(--data-urlencode "$parameter"); done
  fetch "${form[@]}" "http://$PROMETHEUS/api/v1/$1"
}

# Replaces $name by the variable's value, as Grafana does.
filled='def filled($values):
  gsub("\\$({(?<name>[a-z_:]+)}|(?<bare>[a-z_]+))"; (.name // .bare) as $name | $values[$name] // error("no variable \($name)"));'

# variable_values DASHBOARD NODE: the values that the dashboard's own variable queries give, as a JSON object.
# A variable takes all of its options if it can. Otherwise `node` is NODE, and any other takes its first.
variable_values() {
  local values='{}' variable series
  while read -r variable; do
    series=$(jq --raw-output --argjson values "$values" \
      "$filled"' .query | capture("^label_values\\((?<series>.*), [a-z]+\\)$").series | filled($values)' <<<"$variable") || return
    values=$(ask series "match[]=$series" | jq --compact-output --argjson values "$values" --argjson v "$variable" --arg node "$2" '
      [.data[][$v.name] | values] | unique
      | if length == 0 then error("variable \($v.name) has no options")
        elif $v.multi then $v.allValue // "(\(map(gsub("\\."; "\\\\.")) | join("|")))"
        elif $v.name == "node" then $node
        else .[0] end
      | $values + {($v.name): .}') || return
  done < <(jq --compact-output '.templating.list[] | select(.type == "query")' "$1")
  echo "$values"
}

# queries_of NAME NODE RANGE STEP: prints a dashboard with its variables filled in, for the last RANGE seconds.
queries_of() {
  local file=$dashboards/grafana/dashboards/$1.json values
  values=$(variable_values "$file" "$2") || return
  jq --argjson values "$values" --arg range "$3s" --arg rate "$((4 * $4))s" --arg from "$((EPOCHSECONDS - $3))" "$filled"'
    (.panels[] | .title, .targets[].expr) |= filled($values + {__range: $range, __rate_interval: $rate, "__from:date:seconds": $from})' "$file"
}

# run_queries NAME NODE RANGE STEP: runs those queries, and prints for each its seconds, the number of series, and the
# panel. Fails if one lacks a label that is shown, or gives nothing though its panel does not match MAY_BE_EMPTY.
run_queries() {
  local dashboard endpoint title shown expr start answer result=0
  dashboard=$(queries_of "$@") || return
  while IFS=$'\x1f' read -r endpoint title shown expr; do
    start=${EPOCHREALTIME/[.,]/}
    answer=$(ask "$endpoint" "query=$expr" "start=$((EPOCHSECONDS - $3))" "end=$EPOCHSECONDS" "step=$4")
    jq --raw-output --arg optional "${MAY_BE_EMPTY:-^$}" --arg title "$1: $title" --argjson shown "$shown" --argjson time $((${EPOCHREALTIME/[.,]/} - start)) '
      (.data.result // error("\($title): \(.error)")) as $series
      | ($shown - [$series[].metric | keys[]]) as $missing
      | if $series == [] and ($title | test($optional)) then empty
        elif $series == [] then error("\($title): no data")
        elif $missing != [] then error("\($title): no label \($missing)")
        else "\($time / 1e6)\t\($series | length)\t\($title)" end' <<<"${answer:-null}" || result=1
  done < <(jq --raw-output '
    .panels[] | . as $panel | .targets[]
    | [if .range then "query_range" else "query" end, $panel.title,
       # Soft-RoCE has no model, firmware, PCI parent or switch.
       ([$panel.transformations[]?.options | .include.names[]?, .rowField, .columnField | values]
         + [.legendFormat // "" | scan("{{([a-z_]+)}}")[]] - ["Value", "model", "firmware", "pci_address", "numa_node", "switch", "switch_port"] | tojson),
       .expr] | join("\u001f")' <<<"$dashboard")
  return $result
}
