# shellcheck shell=bash
# Functions for bats files and scripts that run exporters in the lab named by LAB_DIR.
# They report failure by status, and work with or without `set -euo pipefail`.

lab_source=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# A program rather than a function, so that `lab forward ... &` gives a $! that can be killed.
[[ $(type -P lab) == "$lab_source/lab" ]] || PATH=$lab_source:$PATH
: "${FABRICPROBE:=${lab_source%/tests/lab}/build/fabricprobe}"

# named_or_all [NODE...]
named_or_all() {
  if (($#)); then printf '%s\n' "$@"; else lab nodes; fi
}

# on_nodes SHELL_TEXT [NODE...]: runs on the nodes in parallel, and fails if it fails on any.
on_nodes() {
  local nodes node pid pids=() result=0
  nodes=$(named_or_all "${@:2}") || return
  for node in $nodes; do
    lab on "$node" "$1" </dev/null &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || result=1; done
  return $result
}

# lab_curl ARGUMENT...: a proxy from the caller's environment cannot be reached from the lab.
lab_curl() { lab net curl --disable --silent --fail --noproxy '*' --connect-timeout 2 --max-time 5 "$@"; }

# Gives the nodes $FABRICPROBE, unless they have this build already.
install_fabricprobe() {
  cmp --silent "$FABRICPROBE" "$LAB_DIR/share/.installed/fabricprobe" && return
  ln -sf "$(readlink -f "$FABRICPROBE")" "$LAB_DIR/fabricprobe" && lab install "$LAB_DIR/fabricprobe"
}

# start_exporters CONFIG_TEXT [NODE...]: restarts those that run. CLUSTER_KEY=FILE gives another key,
# and RUN_AS=nobody another user.
start_exporters() {
  local config=$1 key=${CLUSTER_KEY:-$LAB_DIR/cluster.key} nodes node staging
  shift
  nodes=$(named_or_all "$@") || return
  [[ -e $key ]] || "$FABRICPROBE" keygen "$key" >/dev/null || return
  install_fabricprobe || return
  mkdir -p "$LAB_DIR/share/logs"
  staging=$(mktemp -d "$LAB_DIR/share/.start.XXXXXX") || return
  printf '%s\n' "$config" >"$staging/config.yaml"
  cp "$key" "$staging/key" || return
  on_nodes "RUN_AS=${RUN_AS:-} /run/lab/exporter start /lab/${staging##*/}" "$@" || return
  rm -r "$staging"
  for node in $nodes; do await_exporter "$node" || return; done
}

await_exporter() {
  local deadline=$((SECONDS + 60))
  until lab_curl --output /dev/null "http://198.18.0.${1#n}:18520/-/ready"; do
    if [[ -e $LAB_DIR/share/logs/$1.status ]] || ((SECONDS > deadline)); then
      echo "the exporter on $1 did not become ready" >&2
      show_logs "$1" >&2
      return 1
    fi
    sleep 0.2
  done
}

# stop_exporters [NODE...]: fails if one of them had to be killed.
stop_exporters() { on_nodes '/run/lab/exporter stop' "$@"; }

# reset_exporters [NODE...]: stops them and deletes their saved state.
reset_exporters() { on_nodes '/run/lab/exporter reset' "$@"; }

# signal_exporters SIGNAL [NODE...]
signal_exporters() { on_nodes "/run/lab/exporter signal $1" "${@:2}"; }

# metrics [NODE...]: prints the samples as `n1 link_pass{...} 1`, and nothing for a silent node.
metrics() {
  local nodes node scrapes requests=()
  nodes=$(named_or_all "$@") || return
  scrapes=$(mktemp -d "$LAB_DIR/scrape.XXXXXX") || return
  for node in $nodes; do
    requests+=(--output "$scrapes/$node" "http://198.18.0.${node#n}:18520/metrics")
  done
  lab_curl --no-progress-meter --parallel --parallel-immediate --remove-on-error "${requests[@]}" || true
  for node in $nodes; do
    [[ ! -e $scrapes/$node ]] || sed "/^#/d; /^$/d; s/^fabricprobe_//; s/^/$node /" "$scrapes/$node"
  done
  rm -r "$scrapes"
}

# exactly COUNT PATTERN: prints the matching samples, which a failure then shows.
exactly() {
  local found
  found=$(metrics | grep --extended-regexp -- "$2") || true
  echo "$found"
  (($(grep --count . <<<"$found") == $1))
}

none() { exactly 0 "$1"; }
some() { metrics | grep --extended-regexp -- "$1"; }

# api NODE PATH
api() { lab_curl "http://198.18.0.${1#n}:18520$2"; }

# eventually SECONDS COMMAND...: succeeds as soon as the command does.
eventually() { poll_command eventually "$@"; }

# always SECONDS COMMAND...: fails as soon as the command does.
always() { poll_command always "$@"; }

# The locals have long names because the command may be a function that reads its caller's.
poll_command() {
  local poll_mode=$1 poll_limit=$(($2 * 10)) poll_start=${EPOCHREALTIME/[.,]/}
  local poll_output poll_held poll_tenths
  shift 2
  while :; do
    if poll_output=$("$@" 2>&1); then poll_held=true; else poll_held=false; fi
    poll_tenths=$(((${EPOCHREALTIME/[.,]/} - poll_start) / 100000))
    [[ $poll_mode/$poll_held == eventually/true || $poll_mode/$poll_held == always/false ]] && break
    ((poll_tenths < poll_limit)) || break
    sleep 0.4
  done
  local poll_time="$((poll_tenths / 10)).$((poll_tenths % 10)) s"
  if $poll_held; then
    echo "$poll_mode: ok after $poll_time: $*"
  else
    printf '%s\n' "$poll_mode: failed after $poll_time: $*" "$poll_output" >&2
    return 1
  fi
}

# show_logs [NODE...]: the last LOG_LINES (default 40) lines of each exporter's log, and
# whatever a guest's kernel has complained of since it booted.
show_logs() {
  local node
  for node in $(named_or_all "$@"); do
    sed -n "0,/^lab: ready/d; s/^/$node console: /p" "$LAB_DIR/$node.console"
    [[ -e $LAB_DIR/share/logs/$node.log ]] || continue
    tail --lines="${LOG_LINES:-40}" "$LAB_DIR/share/logs/$node.log" | sed "s/^/$node: /"
  done
}
