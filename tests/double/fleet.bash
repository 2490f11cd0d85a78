# shellcheck shell=bash
# Real exporters on the verbs double: see README.md. Node n<i> is 198.18.0.<i>, in network namespaces that have no
# route out. The fleet's files are in $FLEET, and every function acts on the fleet that this variable names.

double_source=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# shellcheck source=tests/lab/helpers.bash
source "$double_source/../lab/helpers.bash"
# shellcheck source=tests/double/faults.bash
source "$double_source/faults.bash"
export FABRICPROBE DOUBLE=${DOUBLE:-$double_source/../../build/tests/libverbs_double.so}

# fleet_make NODES [CONFIG_LINE...]: the nodes run, but no exporter does. They take the MODELS in turn.
fleet_make() {
  local i kinds models=() namespaces=(--net --mount --pid)
  ((EUID == 0)) || namespaces+=(--map-root-user)
  read -ra kinds <<<"${MODELS:-plain}"
  for ((i = 0; i < $1; i++)); do models+=("${kinds[i % ${#kinds[@]}]}"); done
  FLEET=$(mktemp -d)
  export FLEET
  "$double_source/models.bash" "$FLEET" "${models[@]}" || return
  "$FABRICPROBE" keygen "$FLEET/key" >/dev/null || return
  printf '%s\n' "peers: 198.18.0.[1-$1]" 'key_file: key' "sysfs_root: $FLEET/node/sys" "state_dir: $FLEET/node/state" \
    "${@:2}" >"$FLEET/config.yaml"
  # A copy, since another user may be unable to reach the build folder.
  cp "$DOUBLE" "$FLEET/libverbs_double.so" || return
  mkdir "$FLEET"/{node,records}
  : >"$FLEET/dry"
  chmod a+rX "$FLEET" "$FLEET"/{config.yaml,libverbs_double.so}
  chmod a+w "$FLEET/dry"
  for ((i = 1; i <= $1; i++)); do mkdir --mode=777 "$FLEET/n$i/double/events"; done

  setpriv --pdeathsig KILL unshare "${namespaces[@]}" --wd "$FLEET" --fork --kill-child \
    "$double_source/boot" "$1" </dev/null &>"$FLEET/boot.log" 3>&- &
  for ((i = 1; i <= $1; i++)); do
    soon 60 test -s "$FLEET/n$i/double/namespaces.pid" || { cat "$FLEET/boot.log" >&2 && return 1; }
  done
}

# fleet_start: starts each exporter that does not run yet, and waits until all are ready.
fleet_start() {
  local node
  for node in $(fleet_nodes); do exporter_runs "$node" || spawn_exporter "$node" "$FABRICPROBE" || return; done
  for node in $(fleet_nodes); do await_node "$node" || return; done
}

# fleet_up NODES [CONFIG_LINE...]: SLOW=n2/mlx5_3 halves what that port sends.
fleet_up() {
  fleet_make "$@" || return
  [[ -z ${SLOW:-} ]] || slow_port "${SLOW%/*}" "${SLOW#*/}" 50 transmit || return
  fleet_start
}

fleet_down() {
  [[ -d ${FLEET:-} ]] || return 0
  if [[ -s $FLEET/init.pid ]]; then
    kill -KILL "$(<"$FLEET/init.pid")"
    soon 60 test ! -e "/proc/$(<"$FLEET/init.pid")/ns/net"
  fi
  # The exporters end just after the first process, and may write until then.
  soon 10 rm -rf "$FLEET" 2>/dev/null
}

fleet_nodes() {
  local i
  for ((i = 1; ; i++)); do
    [[ -d $FLEET/n$i ]] || return 0
    echo "n$i"
  done
}

# compute_devices MODEL|NODE
compute_devices() {
  local model=$1
  [[ $1 != n[0-9]* ]] || model=$(<"$FLEET/$1/double/model")
  "$double_source/models.bash" --compute "$model"
}

# start_node NODE [PROGRAM [ARGUMENT...]]: starts its exporter, and waits until that is ready.
start_node() {
  ! exporter_runs "$1" || { echo "the exporter on $1 runs already" >&2 && return 1; }
  spawn_exporter "$1" "${2:-$FABRICPROBE}" "${@:3}" && await_node "$1"
}

# stop_node NODE [SIGNAL]: fails if its exporter had to be killed after all.
stop_node() {
  exporter_runs "$1" || return 0
  kill "-${2:-TERM}" "$(<"$FLEET/$1.pid")"
  soon 20 test -s "$FLEET/$1.status" && return
  kill -KILL "$(<"$FLEET/$1.pid")"
  soon 20 test -s "$FLEET/$1.status"
  return 1
}

# restart_node NODE [PROGRAM [ARGUMENT...]]
restart_node() { stop_node "$1" && start_node "$@"; }

# exporter_runs NODE
exporter_runs() { [[ -s $FLEET/$1.pid && ! -s $FLEET/$1.status ]]; }

# spawn_exporter NODE PROGRAM [ARGUMENT...]: a shell inside the fleet waits for it, and notes its exit status.
spawn_exporter() {
  local program=$2
  rm -f "$FLEET/$1".{pid,status}
  : >>"$FLEET/$1.log"
  : >"$FLEET/$1.pid" 2>"$FLEET/$1.status"
  if [[ ${RUN_AS:-} ]]; then
    program=$(mktemp -d "$FLEET/program.XXXXXX")/fabricprobe
    install -m 755 "$2" "$program" && chmod 755 "${program%/*}" || return
    chown -R "$RUN_AS" "$FLEET/key" "$FLEET/$1"/state "$FLEET/$1".{pid,status} || return
  fi
  # shellcheck disable=SC2016
  DOUBLE_LOG=$FLEET/dry on_node "$1" bash -c '{
      (read -r pid _ </proc/self/stat && echo "$pid" >"$0.pid" && exec env --default-signal "$@")
      echo $? >"$0.status"
    } &' "$FLEET/$1" "$program" serve --config "$FLEET/config.yaml" "${@:3}" </dev/null &>>"$FLEET/$1.log" 3>&-
}

# await_node NODE
await_node() {
  soon 60 ready_or_ended "$1" && exporter_runs "$1" && return
  echo "the exporter on $1 did not become ready" >&2
  tail --lines=20 "$FLEET/$1.log" >&2
  return 1
}
ready_or_ended() { [[ -s $FLEET/$1.status ]] || ask_node "$1" /-/ready >/dev/null; }

# soon SECONDS COMMAND...: like `eventually`, but silent, and for what takes a moment only.
soon() {
  local soon_end=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < soon_end)) || return 1
    sleep 0.05
  done
}

# on_node NODE COMMAND...
on_node() { "$double_source/enter.bash" "$FLEET" "$@"; }

# fleet_launcher: prints the value for `check --launcher`.
fleet_launcher() { echo "'$double_source/enter.bash' '$FLEET' {host}"; }

# in_fleet COMMAND...: runs a program beside the nodes' switch.
in_fleet() {
  local namespaces=(--net)
  ((EUID == 0)) || namespaces+=(--user --preserve-credentials)
  nsenter --target "$(<"$FLEET/init.pid")" "${namespaces[@]}" "$@"
}

# ask_node NODE PATH [CURL_ARGUMENT...]
ask_node() { in_fleet curl --disable --silent --fail --noproxy '*' --max-time 20 "${@:3}" "http://198.18.0.${1#n}:18520$2"; }

# passing NODE COUNT: that many of its links pass.
passing() { (($(ask_node "$1" /metrics | grep --count '^fabricprobe_link_pass.* 1$') == $2)); }

# resident NODE [FIELD]: in KiB.
resident() { awk -v field="${2:-VmRSS}:" '$1 == field {print $2}' "/proc/$(<"$FLEET/$1.pid")/status"; }

# open_devices NODE: how many RDMA devices its exporter holds open.
open_devices() { find "/proc/$(<"$FLEET/$1.pid")/fd" -lname '*uverbs*' 2>/dev/null | wc --lines; }
