# shellcheck shell=bash disable=SC2154
# Reaching into a running lab.

# ssh runs in the lab's folder: its options would mangle a path that is long or holds a space or %.
ssh_client=(ssh -F /dev/null -l root -i key -o IdentitiesOnly=yes -o IdentityAgent=none
  -o UserKnownHostsFile=known_hosts -o BatchMode=yes -o LogLevel=ERROR
  -o ConnectTimeout=60 -o ServerAliveInterval=20)

# Replaces this shell with ssh. Sessions share a connection, as a handshake is slow under emulation.
exec_ssh() {
  cd "$LAB_DIR" || exit
  exec "${enter[@]}" "${ssh_client[@]}" -o ControlMaster=auto -o ControlPersist=yes \
    -o "ControlPath=$1.ssh" "198.18.0.${1#n}" -- "$2"
}

# ssh_to NODE SHELL_TEXT
ssh_to() (exec_ssh "$@")

# on_each SHELL_TEXT NODE...: runs on the nodes in parallel, and fails if it fails on any.
on_each() {
  local node pid pids=() status=0
  for node in "${@:2}"; do
    exec_ssh "$node" "$1" </dev/null &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=1; done
  return $status
}

cmd_on() {
  local node=$1 text=$2
  check_node "$node"
  shift
  (($# == 1)) || printf -v text '%q ' "$@"
  exec_ssh "$node" "$text"
}

cmd_net() { exec "${enter[@]}" "$@"; }

# Guests cache the host's files and would go on running an old build, so programs travel through
# the uncached shared folder. The rename lets a program be replaced while it runs.
cmd_install() {
  local file name nodes script='set -e'
  mkdir -p "$LAB_DIR/share/.installed"
  for file; do
    [[ -f $file ]] || die "no such file: $file"
    cp --remove-destination -- "$file" "$LAB_DIR/share/.installed/"
    printf -v name %q "${file##*/}"
    script+="; cp /lab/.installed/$name /usr/local/bin/.$name; mv /usr/local/bin/{.,}$name"
  done
  mapfile -t nodes < <(cmd_nodes)
  on_each "$script" "${nodes[@]}"
}

cmd_tool() {
  local tools='prometheus promtool prometheus-alertmanager amtool busybox'
  [[ " $tools " == *" $1 "* ]] || die "no tool '$1': there are $tools"
  [[ -x $cache/bin/$1 ]] || die "$1 is missing: run scripts/install-deps lab"
  echo "$cache/bin/$1"
}

# ssh listens on the host, and only its transport runs in the lab, so it ends when the lab does.
cmd_forward() {
  check_node "$2"
  if ! is_between "$1" 1 65535 || ! is_between "$3" 1 65535; then die "a port is from 1 to 65535"; fi
  local address=198.18.0.${2#n}
  cd "$LAB_DIR" || exit
  exec "${ssh_client[@]}" -nN -o ExitOnForwardFailure=yes -L "127.0.0.1:$1:$address:$3" \
    -o "ProxyCommand=${enter[*]} cache/bin/busybox nc %h %p" "$address"
}
