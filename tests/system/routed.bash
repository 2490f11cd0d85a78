# shellcheck shell=bash
# Six nodes on Soft-RoCE, under three leaves and four spines that keep Linux's ICMP limits.

# shellcheck source=tests/cluster/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cluster/common.bash"

# A transfer takes far longer here than at 400 Gb/s, and six guests share two cores. So the duty and the mark differ
# from the defaults.
settings() {
  printf '%s\n' 'peers: n[1-6]' 'key_file: /etc/fabricprobe/key' "log_level: ${LOG_LEVEL:-info}" 'ports: {expected_rate: 50Mb/s}' \
    'probe: {max_duty: 0.4, pass_ratio: 0.8, quiet_period: 1s}' "$@"
}

# start_routed_lab [unnumbered]
start_routed_lab() {
  export LAB_DIR=$BATS_FILE_TMPDIR/lab
  lab up 6 1 --owner $$ 3>&-
  lab route 3 4 "$@" 3>&-
  lab rate-all 50mbit
  start_exporters "$(settings)" 3>&-
  sleep 30
  eventually "$PATIENCE" links_pass 30
}

# From the logs, since scraping six emulated guests all the time would take their CPU.
# reports: the cable findings that stand, one JSON object on each line.
reports() {
  local node
  for node in $(lab nodes); do
    sed -n 's/.* \(raised\|cleared\): {/{"event":"\1",/p' "$LAB_DIR/share/logs/$node.log" |
      jq --compact-output --slurp 'map(select(.cable)) | group_by(.cable.id)[] | last | select(.event == "raised")'
  done
}

# is_reported ID PATTERN_OF_ITS_SUMMARY
is_reported() { sleep 1 && reports | jq --exit-status --slurp --arg id "$1" --arg says "$2" 'map(select(.cable.id == $id).summary) | debug | any(test($says))'; }
nothing_is_reported() { sleep 1 && [[ -z $(reports | tee /dev/stderr) ]]; }

# slow_link SWITCH LINK: for what that switch sends on that link.
slow_link() { lab switch "$1" tc qdisc replace dev "$2" root tbf rate 20mbit burst 9000 limit 32mb; }
mend() { lab switch "$1" tc qdisc delete dev "$2" root; }

# drop_in SWITCH HOOK MATCH
drop_in() { lab switch "$1" nft "add table ip faults; add chain ip faults $2 { type filter hook $2 priority 0; }; add rule ip faults $2 $3 drop"; }
drop_nothing_in() { lab switch "$1" nft delete table ip faults; }

mend_all() {
  local switch
  for switch in leaf{1..3} spine{1..4}; do
    lab switch "$switch" bash -c 'nft flush ruleset; for link in leaf{1..3} spine{1..4}; do tc qdisc delete dev $link root; done' 2>/dev/null || true
  done
}

# timed WHAT SECONDS COMMAND...: waits for the command, and prints how long that took.
timed() {
  local began=$SECONDS
  eventually "${@:2}"
  echo "# $1 after $((SECONDS - began)) s" >&3
}

# only_cables ID...: no other cable, and no port, has been accused so far.
only_cables() {
  raised | jq --exit-status '[.[] | select(.scope != "link") | .cable.id // .summary] | unique | debug - $ARGS.positional == []' --args "$@"
}
