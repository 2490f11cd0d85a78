# shellcheck shell=bash
# What the parts of the benchmark share.

unset LAB_DIR

boot() {
  LAB_DIR=$(mktemp -d)
  export LAB_DIR
  lab up "$1" "$2" --owner $$ >&2
  lab rate-all 100mbit
}

median() { sort --general-numeric-sort | awk '{v[NR] = $1} END {print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2}'; }
calculate() { awk "BEGIN {printf \"%.${2:-2}f\", $1}"; }

# seconds COMMAND...: how long it takes.
seconds() {
  local start=$EPOCHREALTIME
  "$@" >/dev/null || return
  calculate "$EPOCHREALTIME - $start"
}

# perftest OPERATION CLIENT SERVER RAIL ARGUMENT...: prints Mb/s, the client's wall seconds, and the CPU
# seconds of both ends. The server is listening before the client starts.
perftest() {
  local tool="ib_$1_bw -d rxe$4 -F -p $((19000 + $4)) ${*:5}" times
  times=$(mktemp "$LAB_DIR/times.XXXXXX")
  lab on "$3" "bash -c 'TIMEFORMAT=\"time %R %U %S\"; time $tool'" &>"$times" &
  lab on "$3" "until ss -ltn | grep -q :$((19000 + $4)); do sleep 0.05; done"
  lab on "$2" "bash -c 'TIMEFORMAT=\"time %R %U %S\"; time $tool $3'" &>"$times.client"
  wait $!
  awk '$1 == "time" {cpu += $3 + $4; wall = $2} $1 == 65536 {rate = $4 * 8 * 1.048576} END {print rate, wall, cpu}' \
    "$times" "$times.client"
}

# cpu_seconds NODE...: of their exporters so far.
cpu_seconds() {
  on_nodes 'cat /proc/$(pidof fabricprobe)/task/*/schedstat' "$@" | awk '{sum += $1} END {print sum / 1e9}'
}
