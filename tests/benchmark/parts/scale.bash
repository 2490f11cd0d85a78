# shellcheck shell=bash
# Each command at 100, 1,000 and 10,000 nodes with 8 rails. It needs no lab.

# shellcheck source=tests/double/fleet.bash
source tests/double/fleet.bash
trap fleet_down EXIT

# row NAME COMMAND...
row() {
  local start=$EPOCHREALTIME bytes
  bytes=$("${@:2}" | wc --bytes) || true
  printf '%6d  %-26s %9.1f %12d %8s\n' "$nodes" "$1" "$(calculate "($EPOCHREALTIME - $start) * 1000")" "$bytes" \
    "$(awk 'END {if (NR) printf "%.1f", $1 / 1024}' "$FLEET/memory")"
  : >"$FLEET/memory"
}
measured() { command time --format=%M --output="$FLEET/memory" "$@"; }
own() { on_node n1 time --format=%M --output="$FLEET/memory" "$FABRICPROBE" "$1" --config "$FLEET/config.yaml" "${@:2}"; }
served() { ask_node n1 "$1" && resident n1 VmHWM >"$FLEET/memory"; }
reloaded() {
  kill -HUP "$(<"$FLEET/n1.pid")"
  until grep --quiet "list of $nodes\$" "$FLEET/n1.log"; do :; done
  resident n1 VmHWM >"$FLEET/memory"
}

started() {
  in_fleet timeout 10 "$FABRICPROBE" serve --config "$FLEET/config.yaml" --sysfs-root "$FLEET/n1/sys" \
    --state-dir "$FLEET/other" 2>"$FLEET/other.log" >&2 &
  until grep --quiet --no-messages 'port mlx5_7' "$FLEET/other.log"; do :; done
  pkill --full -- "--state-dir $FLEET/other"
  rm "$FLEET/other.log"
}

printf '%6s  %-26s %9s %12s %8s\n' nodes '' ms 'output bytes' MiB
fleet_up 1 'probe: {operations: []}'
: >"$FLEET/memory"
for nodes in 100 1000 10000; do
  sed --in-place "s/^peers:.*/peers: 198.18.0.1,198.19.[1-$((nodes / 100))].[1-99],198.18.1.[2-$((nodes / 100))]/; s/,[0-9.]*\[2-1\]//" \
    "$FLEET/config.yaml"
  row start-up started
  row reload reloaded
  row 'serve --check-config' own serve --check-config
  row 'schedule --format json' own schedule --format json
  row ports own ports
  row status own status
  for path in / /metrics /api/v1/links /api/v1/targets; do row "$path" served "$path"; done
  for format in table json csv html; do
    row "check --quick as $format" measured build/tests/made_up_report "$format" quick "$nodes" 8
  done
done
