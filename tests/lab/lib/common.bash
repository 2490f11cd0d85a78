# shellcheck shell=bash source-path=SCRIPTDIR
# What every part of the lab needs: finding a lab, entering it, and checking names.

source "${BASH_SOURCE[0]%/*}/cache.bash"

# ip, tc and nft are not on an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

die() {
  echo "lab: $*" >&2
  exit 1
}

locate_lab() {
  [[ -n ${LAB_DIR:-} ]] || die "set LAB_DIR to the lab's folder, such as: export LAB_DIR=\$(mktemp -d)"
  LAB_DIR=$(readlink -m -- "$LAB_DIR")
}

# identify PID: prints "PID START_TIME", which still names one process after its number is reused.
# Fails for a process that has ended, even if nobody has reaped it yet.
identify() {
  local stat fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "${stat%% *} ${fields[19]}"
}

is_alive() { [[ -n $1 && $(identify "${1%% *}") == "$1" ]]; }

# recorded NAME: prints one of the lab's one-line state files, or nothing if it is not there.
recorded() {
  local line=
  { read -r line <"$LAB_DIR/$1"; } 2>/dev/null || true
  echo "$line"
}

# Sets node_count, rail_count and enter, the prefix that runs a command inside the lab.
open_lab() {
  local init
  init=$(recorded init.pid)
  is_alive "$init" || die "no lab is running in $LAB_DIR"
  read -r node_count rail_count <"$LAB_DIR/size"
  enter=(nsenter --target "${init%% *}" --net --pid)
  ((EUID == 0)) || enter+=(--user --preserve-credentials)
  # nsenter passes no signal on, so without this a command would outlive its killed caller.
  enter+=(setpriv --pdeathsig TERM --)
}

in_lab() { "${enter[@]}" "$@"; }

is_between() { [[ $1 =~ ^(0|[1-9][0-9]{0,8})$ ]] && (($2 <= $1 && $1 <= $3)); }

check_node() {
  if [[ $1 != n* ]] || ! is_between "${1#n}" 1 "$node_count"; then
    die "no node '$1': this lab has n1 to n$node_count"
  fi
}

check_rail() {
  is_between "$1" 0 $((rail_count - 1)) || die "no rail '$1': this lab has 0 to $((rail_count - 1))"
}

cmd_nodes() {
  local i
  for ((i = 1; i <= node_count; i++)); do echo "n$i"; done
}
