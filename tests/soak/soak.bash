# shellcheck shell=bash
# Random mishaps on four nodes with two rails, none of which is a bad cable. Only n3 is ever killed, so that a
# leak has time to show on the others. Only the ports n1/rxe1 and n2/rxe0 ever go away.

# shellcheck source=tests/cluster/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cluster/common.bash"

soak_config() { config slot=2s; }
a_while() { sleep "$((RANDOM % 4)).$((RANDOM % 10))"; }

# Each takes a node, and a rail that may go away.
mishaps=(kill stop remove flap step_clock partition reload)
mishap_kill() { signal_exporters KILL n3 && a_while && start_exporters "$(soak_config)" n3; }
mishap_stop() { signal_exporters STOP "$1" && a_while && a_while && signal_exporters CONT "$1"; }
mishap_remove() { lab on "n$((2 - $2))" "timeout 60 rdma link del rxe$2 && sleep 1 && rdma link add rxe$2 type rxe netdev rail$2"; }
mishap_flap() { lab port-down "n$((2 - $2))" "$2" && a_while && lab repair; }
mishap_partition() { lab partition "$1" && a_while && a_while && lab repair; }
mishap_step_clock() {
  local by=$((RANDOM % 7200 - 3600))
  lab on "$1" "date --set='$by seconds' && sleep 2 && date --set='$((-by)) seconds'" >/dev/null
}
mishap_reload() {
  reconfigure 'peers: [' "$1" && signal_exporters HUP "$1" && a_while &&
    reconfigure "$(config 'peers=peers: n[1-5]')" "$1" && signal_exporters HUP "$1" && a_while &&
    reconfigure "$(soak_config)" "$1"
}

# play_mishaps SECONDS: each kind at least once.
play_mishaps() {
  local end=$((SECONDS + $1)) count
  for ((count = 0; SECONDS < end || count < ${#mishaps[@]}; count++)); do
    "mishap_${mishaps[count < ${#mishaps[@]} ? count : RANDOM % ${#mishaps[@]}]}" "n$((RANDOM % 4 + 1))" $((RANDOM % 2))
    a_while
    ((count % 40 < 39)) || echo "after $((count + 1)) mishaps, n4 holds $(holdings n4 | cut -d' ' -f4) KiB"
  done
  echo "$count mishaps"
}

# holdings NODE: its exporter's descriptors, QPs and MRs, and then its private memory in KiB.
holdings() {
  lab on "$1" 'pid=$(cat /run/fabricprobe.pid)
    echo $(ls /proc/$pid/fd | wc -l) $(rdma resource show qp | grep -c "comm fabricprobe") $(rdma resource show mr | grep -c "comm fabricprobe") \
      $(awk "/^RssAnon/ {print \$2}" /proc/$pid/status)'
}

# holds_no_more NODE DESCRIPTORS QPS MRS MEMORY. Buffers and threads' heaps fill slowly, so memory has some room.
holds_no_more() {
  local descriptors pairs regions memory
  read -r descriptors pairs regions memory < <(holdings "$1")
  echo "$1: $2 to $descriptors descriptors, $3 to $pairs QPs, $4 to $regions MRs, $5 to $memory KiB"
  ((descriptors <= $2 && pairs == 0 && regions == 0 && memory < $5 + 3072))
}

# soak SECONDS SEED
soak() {
  local node before=()
  echo "seed $2"
  RANDOM=$2
  fresh_start "$(soak_config)"
  eventually "$PATIENCE" links_pass 24
  on_nodes 'fabricprobe pause --for 1h' >/dev/null
  eventually "$PATIENCE" exactly 4 ' paused 1'
  sleep 1
  for node in n1 n2 n4; do before+=("$node $(holdings $node)"); done
  on_nodes 'fabricprobe resume' >/dev/null

  play_mishaps "$1"
  eventually "$PATIENCE" links_pass 24
  echo "$(total ' probes_total') probes"
  raised | jq --exit-status --compact-output 'map(select(.scope != "link") | [.node, .device, .reason]) | unique | debug
    | . - [(["n1", "rxe1"], ["n2", "rxe0"]) + ("port_down", "port_missing", "flapping" | [.])] == []'
  on_nodes 'fabricprobe pause --for 1h' >/dev/null
  for node in "${before[@]}"; do
    # shellcheck disable=SC2086
    eventually 30 holds_no_more $node >/dev/null && holds_no_more $node || return
  done
}
