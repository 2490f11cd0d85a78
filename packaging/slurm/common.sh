# shellcheck shell=sh
# What the prolog, the epilog and the health check share.

# Slurm starts them with no search path.
PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin
settings=${FABRICPROBE_SLURM_SETTINGS:-/etc/fabricprobe/slurm.env}
if [ -r "$settings" ]; then
  # With only some of the settings, a script might do what the rest forbid.
  sh -n "$settings" || return
  command . "$settings"
fi
: "${FABRICPROBE:=fabricprobe}" "${SCONTROL:=scontrol}" "${SINFO:=sinfo}"

node=${SLURMD_NODENAME:-$(uname -n | cut -d. -f1)}
# A reason that begins with this was set here. Every other reason is someone else's.
mark='fabricprobe: '

log() {
  set -- "${0##*/}${SLURM_JOB_ID:+ of job $SLURM_JOB_ID} on $node: $*"
  if [ -n "${FABRICPROBE_LOG:-}" ]; then
    printf '%s %s\n' "$(date -u +%FT%TZ)" "$1" >>"$FABRICPROBE_LOG"
  else
    logger --tag fabricprobe-slurm -- "$1"
  fi
}

is_dry_run() { [ "${FABRICPROBE_DRY_RUN:-no}" != no ]; }

# has_fault [FLAG...]: leaves the status line in $line, and a line for each fault in $faults. An exit code 1 without
# the word is some other failure.
has_fault() {
  answer=$("$FABRICPROBE" status --list "$@" 2>/dev/null)
  code=$?
  line=$(printf '%s\n' "$answer" | head -n 1)
  faults=$(printf '%s\n' "$answer" | tail -n +2)
  [ -z "${SLURM_JOB_ID:-}" ] || log "${line:-no answer from $FABRICPROBE}"
  [ $code = 1 ] && [ "${line#FAULT: }" != "$line" ]
}

# `status --probe` goes through a pause, which is for people to decide.
is_paused() { "$FABRICPROBE" status --format json | grep -q '"pause":{'; }

# Sets $state, and $reason without the user and the time that Slurm adds.
read_node() {
  facts=$("$SCONTROL" show node "$node") || return
  state=$(printf '%s\n' "$facts" | sed -n 's/^ *State=\([^ ]*\).*/\1/p')
  reason=$(printf '%s\n' "$facts" | sed -n 's/ \[[^] ]*@[^]]*\]$//; s/^ *Reason=//p')
  [ -n "$state" ]
}

# faults_of node|fleet: the texts of those that the site drains for, as one line.
faults_of() {
  printf '%s\n' "$faults" | awk -F '\t' -v scope="$1" -v chosen="${FABRICPROBE_DRAIN_REASONS:-}" '
    BEGIN { count = split(tolower(chosen), words, /[ ,;]+/); for (i in words) wanted[words[i]] }
    $2 == scope && (count == 0 || $1 in wanted) { printf "%s%s", separator, $3; separator = "; " }'
}

# Leaves why not in $why.
is_under_cap() {
  limit=${FABRICPROBE_DRAIN_CAP:-10%}
  why="FABRICPROBE_DRAIN_CAP is '$limit', which is neither a number of nodes nor a percentage"
  case ${limit%\%} in '' | *[!0-9]*) return 1 ;; esac
  why="$SINFO does not list the nodes"
  nodes=$("$SINFO" --all --noheader --Node --format '%N %E') || return
  why=$(printf '%s\n' "$nodes" | sort -u | awk -v limit="$limit" -v mark="${mark% }" '
    $2 == mark { drained++ }
    END {
      cap = limit ~ /%/ ? int(NR * limit / 100) : limit + 0
      if (limit ~ /%/ && cap < 2) cap = 2
      if (drained >= cap) printf "%d of %d nodes are drained, and the cap is %d", drained, NR, cap
    }')
  [ -z "$why" ]
}

# Health checks run on all nodes at once, so each would count no drained node. Slurm lets only one reservation have
# a name, and ends it by itself if its maker dies.
take_turn() {
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    is_under_cap || return
    why=$("$SCONTROL" create ReservationName=fabricprobe StartTime=now Duration=1 Users=root "Nodes=$node" \
      Flags=OVERLAP,IGNORE_JOBS 2>&1 >/dev/null) && return
    sleep 1
  done
  why="it could not take its turn: $why"
  return 1
}

set_reason() {
  why='scontrol refused the drain'
  "$SCONTROL" update "NodeName=$node" State=DRAIN "Reason=$mark$text"
}

drain_in_turn() {
  take_turn || return
  is_under_cap && set_reason
  code=$?
  "$SCONTROL" delete ReservationName=fabricprobe
  return $code
}

leave_in_service() {
  log "left in service, since $1: ${line#FAULT: }"
  "$FABRICPROBE" status --left-in-service yes >/dev/null
  return 1
}

# After has_fault. Succeeds if the node is out of service now.
drain() {
  text=$(faults_of node)
  if [ -z "$text$(faults_of fleet)" ]; then
    log "not drained, since FABRICPROBE_DRAIN_REASONS leaves it out: ${line#FAULT: }"
    return 1
  fi
  read_node || leave_in_service "$SCONTROL cannot show the node" || return
  if [ -z "$reason" ]; then
    [ -n "$text" ] || leave_in_service 'most of the fleet has the same fault' || return
    if is_dry_run; then
      log "dry run: would drain, within the cap: $text"
      return 1
    fi
    drain_in_turn || leave_in_service "$why" || return
    log "drained: $text"
  elif is_dry_run; then
    return 1
  elif [ "${reason#"$mark"}" = "$reason" ]; then
    log "out of service already, for '$reason': ${line#FAULT: }"
  elif [ -n "$text" ] && [ "$(without_figures "$reason")" != "$(without_figures "$mark$text")" ]; then
    set_reason && log "new reason: $text"
  fi
  "$FABRICPROBE" status --left-in-service no >/dev/null
  return 0
}

# Each reading differs a little, and Slurm would note every new reason as an event.
without_figures() { printf '%s\n' "$1" | sed 's/ ([^)]*)//g'; }
