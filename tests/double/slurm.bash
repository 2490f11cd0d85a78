# shellcheck shell=bash
# Debian's Slurm on a fleet of the verbs double. It is only unpacked, and laid over each node's /usr and /etc together
# with the project's scripts. The controller runs on n1.

# shellcheck source=tests/double/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

unpack_slurm() {
  local root=$BATS_FILE_TMPDIR/root name
  "$double_source/../../scripts/install-deps" slurm
  cd "$BATS_FILE_TMPDIR" || return
  apt-get -qq -o "APT::Sandbox::User=$(id -un)" download slurmctld slurmd slurm-client slurm-wlm-basic-plugins
  for name in *.deb; do dpkg-deb --extract "$name" "$root"; done
  for name in slurmctld slurmd slurmstepd; do ln -s "$name-wlm" "$root/usr/sbin/$name"; done
  mkdir -p "$root"/{usr/share/fabricprobe,etc/{slurm,fabricprobe}}
  cp -r "$double_source/../../packaging/slurm" "$root/usr/share/fabricprobe/"
  ln -s "$(readlink -f "$FABRICPROBE")" "$root/usr/bin/fabricprobe"
}

# slurm NODE COMMAND...
slurm() { on_node "$1" env -u LD_PRELOAD "${@:2}"; }

# slurm_up NODES HEALTH_CHECK_SECONDS [CONFIG_LINE...]
slurm_up() {
  local root=$BATS_FILE_TMPDIR/root node
  fleet_up "$1" "${@:3}"
  cp "$FLEET/hosts" "$root/etc/"
  ln -sf "$FLEET/config.yaml" "$root/etc/fabricprobe/"
  ln -sf "$FLEET/slurm.env" "$root/etc/fabricprobe/"
  settings
  cat >"$root/etc/slurm/slurm.conf" <<END
ClusterName=test
SlurmctldHost=n1
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
StateSaveLocation=$FLEET/controller
SlurmctldLogFile=$FLEET/slurmctld.log
SlurmdSpoolDir=$FLEET/node/spool
SlurmdLogFile=$FLEET/node/slurmd.log
Prolog=/usr/share/fabricprobe/slurm/prolog
Epilog=/usr/share/fabricprobe/slurm/epilog
HealthCheckProgram=/usr/share/fabricprobe/slurm/health-check
HealthCheckInterval=$2
NodeName=n[1-$1] CPUs=1
PartitionName=all Nodes=ALL Default=YES
END
  for node in $(fleet_nodes); do
    mkdir "$FLEET/$node/spool"
    for name in usr etc; do slurm "$node" mount -t overlay -o "lowerdir=$root/$name:/$name" overlay "/$name"; done
    [[ $node != n1 ]] || slurm n1 slurmctld 3>&-
    slurm "$node" slurmd 3>&-
  done
  eventually "$PATIENCE" idle "$1"
}

# settings [LINE...]
settings() { printf '%s\n' "FABRICPROBE_LOG=$FLEET/decisions.log" "$@" >"$FLEET/slurm.env"; }

idle() { [[ $(slurm n1 sinfo --noheader --format '%T %D') == "idle $1" ]]; }

# drained PATTERN: matches all the drained nodes, each as a line "NODE REASON".
drained() { [[ $(slurm n1 sinfo --noheader --Node --states drain --format '%N %E' | tee /dev/stderr) =~ ^$1$ ]]; }

# by_hand NODE SCRIPT: as slurmd would run it now.
by_hand() { slurm "$1" env -i "SLURMD_NODENAME=$1" "/usr/share/fabricprobe/slurm/$2"; }

decided() { grep --extended-regexp "$1" "$FLEET/decisions.log"; }
