# shellcheck shell=bash disable=SC2154
# Starting and stopping a lab. The work is done by `supervise` and `boot`, which outlive this command.

boot_timeout=300

cmd_up() {
  local nodes=$1 rails=$2 owner=
  is_between "$nodes" 1 64 || die "NODES must be from 1 to 64"
  is_between "$rails" 1 8 || die "RAILS must be from 1 to 8"
  if (($# > 2)); then
    [[ $# == 4 && $3 == --owner && $4 =~ ^[0-9]+$ ]] || die "usage: lab up NODES RAILS [--owner PID]"
    owner=$(identify "$4") || die "the owner, process $4, is not running"
  fi
  # The folder is deleted with the lab, so it must hold nothing else.
  if [[ -n $(ls -A "$LAB_DIR" 2>/dev/null) ]]; then
    die "$LAB_DIR is not empty; if it holds a lab, run 'lab down' first"
  fi

  start_supervisor "$nodes" "$rails" "$owner"
  trap 'kill $! 2>/dev/null && wait $! || true' EXIT
  await_boot $!
  trap - EXIT
}

# The supervisor gets a session of its own, so that Ctrl-C cannot stop it before it has tidied up.
# It keeps no inherited descriptor: bats, or a pipe's reader, would wait for that to close.
start_supervisor() {
  (
    for fd in /proc/self/fd/*; do
      fd=${fd##*/}
      ((fd <= 2)) || exec {fd}>&-
    done
    LAB_DIR=$LAB_DIR exec setsid "$here/supervise" "$@"
  ) </dev/null &>/dev/null &
}

await_boot() {
  local supervisor=$1
  until [[ -e $LAB_DIR/ready ]]; do
    kill -0 "$supervisor" 2>/dev/null || die "the lab ended, or $LAB_DIR is not yours to use"
    if [[ -e $LAB_DIR/failed ]] || ((SECONDS > boot_timeout)); then
      # The cause comes first; what follows is the kernel's panic over init's exit.
      head --lines=15 "$LAB_DIR"/*.console >&2 2>/dev/null || true
      cat "$LAB_DIR/boot.log" >&2
      die "the lab did not boot"
    fi
    sleep 0.1
  done
}

cmd_down() {
  local supervisor
  [[ -e $LAB_DIR/supervisor.pid ]] || return 0
  supervisor=$(recorded supervisor.pid)
  if is_alive "$supervisor"; then kill "${supervisor%% *}" 2>/dev/null || true; fi
  while is_alive "$supervisor"; do sleep 0.05; done
  # A supervisor that was killed took the guests with it, but not the files.
  rm -rf -- "$LAB_DIR"
}
