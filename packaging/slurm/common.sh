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
: "${FABRICPROBE:=fabricprobe}" "${SCONTROL:=scontrol}"

node=${SLURMD_NODENAME:-$(uname -n | cut -d. -f1)}
# A reason that begins with this was set here. Every other reason is someone else's.
mark='fabricprobe: '

# has_fault [FLAG...]: leaves the answer in $line. An exit code 1 without the word is some other failure.
has_fault() {
  line=$("$FABRICPROBE" status "$@")
  [ $? = 1 ] && [ "${line#FAULT: }" != "$line" ]
}

# `status --probe` goes through a pause, which is for people to decide.
is_paused() { "$FABRICPROBE" status --format json | grep -q '"pause":{'; }

# Sets $state and $reason.
read_node() {
  facts=$("$SCONTROL" show node "$node") || return
  state=$(printf '%s\n' "$facts" | sed -n 's/^ *State=\([^ ]*\).*/\1/p')
  reason=$(printf '%s\n' "$facts" | sed -n 's/^ *Reason=//p')
  [ -n "$state" ]
}

# A node that has a reason is out of service already, and keeps that reason.
drain() {
  read_node && [ -z "$reason" ] || return 0
  "$SCONTROL" update "NodeName=$node" State=DRAIN "Reason=$mark${line#FAULT: }"
}
