#!/usr/bin/env bats
# The Slurm scripts, with a made-up scontrol that keeps one node's state and reason in files.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

HEALTHY='OK: 8 of 8 ports active, no faults'
FAULT='FAULT: mlx5_3:1 slow on receive (180 Gb/s of 392 Gb/s)'

# node_is STATE [REASON]
node_is() {
  echo "$1" >node.state
  echo -n "${2:-}" >node.reason
  : >updates
  cat >scontrol <<'SCRIPT'
#!/bin/sh
[ ! -e controller.down ] || exit 1
if [ "$*" != 'show node n1' ]; then
  printf '%s|' "$@" >>updates
  exit
fi
printf 'NodeName=n1 Arch=x86_64\n   State=%s ThreadsPerCore=2\n' "$(cat node.state)"
[ ! -s node.reason ] || printf '   Reason=%s [root@2024-01-01T00:00:00]\n' "$(cat node.reason)"
SCRIPT
  chmod +x scontrol
}

# status_is CODE LINE [SHELL_TEXT_FOR_A_PROBE]
status_is() {
  cat >fabricprobe <<SCRIPT
#!/bin/sh
echo "\$*" >>asked
[ "\$2" != --probe ] || { ${3:-:}; }
echo '$2'
exit $1
SCRIPT
  chmod +x fabricprobe
}

# As slurmd runs it: with next to no environment.
slurm() {
  printf '%s\n' "FABRICPROBE=$PWD/fabricprobe" "SCONTROL=$PWD/scontrol" "${@:2}" >settings
  env -i SLURMD_NODENAME=n1 FABRICPROBE_SLURM_SETTINGS="$PWD/settings" "$BATS_TEST_DIRNAME/../../packaging/slurm/$1"
}

untouched() { [[ ! -s updates ]] || { cat updates && return 1; }; }

@test "a real exporter's fault drains with its one line, and only the prolog fails" {
  add_nic madeup0 0000:18:00.0 '400 Gb/sec (4X NDR)'
  printf '#!/bin/sh\nexec "%s" "$@" --config config.yaml --state-dir state\n' "$FABRICPROBE" >fabricprobe
  chmod +x fabricprobe
  start_server
  set_state madeup0 '1: DOWN'
  eventually grep 'fault raised' log
  for script in prolog:1 epilog:0 health-check:0; do
    node_is MIXED
    run "-${script#*:}" slurm "${script%:*}"
    [[ $(<updates) == 'update|NodeName=n1|State=DRAIN|Reason=fabricprobe: madeup0:1 port_down'* ]]
  done
  stop_server
  node_is MIXED
  run -0 slurm prolog
  untouched
}

@test "nothing but a confirmed fault drains a node or fails a job" {
  node_is IDLE
  for answer in "0 $HEALTHY" '2 UNKNOWN: no exporter answers' '1 some other failure' '127 ' "139 $FAULT"; do
    status_is "${answer%% *}" "${answer#* }"
    for script in prolog epilog health-check; do run -0 slurm "$script"; done
  done
  untouched
}

@test "a missing or broken file of theirs neither drains a node nor fails a job" {
  node_is IDLE
  status_is 1 "$FAULT"
  for script in prolog epilog health-check; do
    run -0 slurm "$script" 'FABRICPROBE_RESUME="no'
    cp "$BATS_TEST_DIRNAME/../../packaging/slurm/$script" .
    rm -f common.sh
    run -0 "./$script"
    echo 'if (' >common.sh
    run -0 "./$script"
  done
  untouched
  # Settings that end in a false condition are not broken.
  run -1 slurm prolog '[ -e missing ] && FABRICPROBE_RESUME=no'
}

@test "another's reason is never overwritten, nor resumed" {
  node_is IDLE+DRAIN 'bad DIMM; see fabricprobe: too'
  status_is 1 "$FAULT"
  run -1 slurm prolog
  slurm epilog
  slurm health-check
  status_is 0 "$HEALTHY"
  slurm health-check
  untouched
}

@test "a node whose reason cannot be read is left alone" {
  node_is IDLE
  touch controller.down
  status_is 1 "$FAULT"
  slurm epilog
  untouched
}

@test "the health check resumes its own drain, after a full measurement" {
  node_is IDLE+DRAIN 'fabricprobe: mlx5_3:1 slow'
  status_is 2 'UNKNOWN: no exporter answers'
  slurm health-check
  status_is 0 "$HEALTHY; could not measure mlx5_3:1 now"
  slurm health-check
  status_is 0 "$HEALTHY"
  slurm health-check FABRICPROBE_RESUME=no
  slurm epilog
  untouched
  slurm health-check
  [[ $(<updates) == 'update|NodeName=n1|State=RESUME|' ]]
}

@test "it does not resume a node that is down, or that was taken over during the probe" {
  node_is DOWN+DRAIN 'fabricprobe: mlx5_3:1 slow'
  status_is 0 "$HEALTHY"
  slurm health-check
  untouched
  node_is IDLE+DRAIN 'fabricprobe: mlx5_3:1 slow'
  status_is 0 "$HEALTHY" 'echo maintenance >node.reason'
  slurm health-check
  untouched
}

@test "the epilog probes unless told not to, and the prolog never does" {
  status_is 0 "$HEALTHY"
  slurm epilog
  slurm epilog FABRICPROBE_EPILOG_PROBE=no
  slurm prolog
  [[ $(grep --invert-match json asked) == $'status --probe --timeout 45s\nstatus\nstatus' ]]
}

@test "no script probes a paused node" {
  status_is 0 '{"pause":{"reason":"a driver is being reloaded"}}'
  node_is IDLE+DRAIN 'fabricprobe: mlx5_3:1 slow'
  slurm epilog
  slurm health-check
  run -1 grep -e --probe asked
  untouched
}
