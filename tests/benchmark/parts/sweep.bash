# shellcheck shell=bash
# `check` beside the scripts that it replaces.

# One link, with no more waiting than perftest needs: the client retries until the server listens.
bandwidth_test() {
  lab on "$3" "ib_$1_bw -d rxe$4 -F -n $5" >/dev/null &
  lab on "$2" "until ib_$1_bw -d rxe$4 -F -n $5 $3; do :; done" &>/dev/null
  wait $!
}

pair() {
  local rail
  for rail in 0 1; do
    bandwidth_test write "$1" "$2" "$rail" 32
    bandwidth_test write "$2" "$1" "$rail" 32
  done
}

tournament() {
  local a b c d
  for round in 'n1 n2 n3 n4' 'n1 n3 n2 n4' 'n1 n4 n2 n3'; do
    read -r a b c d <<<"$round"
    pair "$a" "$b" &
    pair "$c" "$d"
    wait $!
  done
}

ssh_loop() {
  local from to
  for from in n1 n2 n3 n4; do
    for to in n1 n2 n3 n4; do [[ $from == "$to" ]] || bandwidth_test send "$from" "$to" 0 1000; done
  done
}

check_time() { for _ in 1 2 3; do seconds lab on n1 fabricprobe check 'n[1-4]' "$@" && echo; done | median; }
compare() { printf '%-58s %6.1f s   %-34s %5.1f s   %4.1fx\n' "$@" "$(calculate "$2 / $4")"; }

boot 4 2
echo "Sweeps on Soft-RoCE, 4 nodes at 100 Mb/s; check is the median of 3"
start_exporters "$(config mark=0.9 slot=5s | sed /log_level/d)"
eventually 120 links_pass 24 >/dev/null
ours=$(check_time --op write)
stop_exporters
compare 'ib_write_bw -n 32 as a parallel tournament, 2 rails' "$(seconds tournament)" 'check --op write' "$ours"

loop=$(seconds ssh_loop)
on_nodes 'rm /etc/fabricprobe/*'
agents=(--ssh --devices rxe0 --expected-rate 100Mb/s)
compare 'ib_send_bw -n 1000 in a sequential ssh loop, 1 rail' "$loop" 'check --ssh --op send' "$(check_time "${agents[@]}" --op send)"
compare '' "$loop" 'check --ssh --op send --force' "$(check_time "${agents[@]}" --op send --force)"
