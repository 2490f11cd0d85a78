#!/usr/bin/env bats
# The Slurm scripts when something around them is broken. tests/double/slurm.bats runs them under Slurm.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

FAULT=$'FAULT: mlx5_3:1 slow\nslow\tnode\tmlx5_3:1 slow'

# status_is CODE TEXT
status_is() {
  printf '#!/bin/sh\necho "$*" >>asked\necho "%s"\nexit %s\n' "$2" "$1" >fabricprobe
  chmod +x fabricprobe
}

# slurm SCRIPT [SETTING...]: as slurmd runs it, with next to no environment. There is no scontrol.
slurm() {
  printf '%s\n' "FABRICPROBE=$PWD/fabricprobe" "SCONTROL=$PWD/scontrol" "FABRICPROBE_LOG=$PWD/decisions" "${@:2}" >settings
  env -i SLURMD_NODENAME=n1 FABRICPROBE_SLURM_SETTINGS="$PWD/settings" "$BATS_TEST_DIRNAME/../../packaging/slurm/$1"
}

@test "nothing but a confirmed fault comes to a decision" {
  for answer in '0 OK: no faults' '2 UNKNOWN: no exporter answers' '1 some other failure' '127 ' "139 $FAULT"; do
    status_is "${answer%% *}" "${answer#* }"
    for script in prolog epilog health-check; do run -0 slurm "$script"; done
  done
  [[ ! -e decisions ]]
}

@test "a missing or broken file of theirs fails no job" {
  status_is 1 "$FAULT"
  for script in prolog epilog health-check; do
    run -0 slurm "$script" 'FABRICPROBE_RESUME="no'
    cp "$BATS_TEST_DIRNAME/../../packaging/slurm/$script" .
    rm -f common.sh
    run -0 "./$script"
    echo 'if (' >common.sh
    run -0 "./$script"
  done
  [[ ! -e decisions ]]
}

@test "without scontrol the prolog passes, and says why" {
  status_is 1 "$FAULT"
  # Settings that end in a false condition are not broken.
  run -0 slurm prolog '[ -e missing ] && FABRICPROBE_RESUME=no'
  grep 'prolog on n1: left in service, since .*scontrol cannot show the node: mlx5_3:1 slow$' decisions
}

@test "the epilog probes unless told not to or paused, and the prolog never does" {
  status_is 0 'OK: no faults'
  slurm epilog
  slurm epilog FABRICPROBE_EPILOG_PROBE=no
  slurm prolog
  status_is 0 '{\"pause\":{}}'
  slurm epilog
  [[ $(grep --invert-match json asked) == $'status --list --probe --timeout 45s\nstatus --list\nstatus --list\nstatus --list' ]]
}
