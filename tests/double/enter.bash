#!/usr/bin/env bash
# enter.bash FLEET HOST COMMAND...: runs a program on a node, with the double preloaded. HOST is the node's name or
# its address. RUN_AS=USER drops root.
set -euo pipefail

node=$1/n${2##*[n.]}
[[ -s $node/double/namespaces.pid ]] || { echo "the fleet has no host $2" >&2 && exit 255; }
holder=$(<"$node/double/namespaces.pid")
namespaces=(--net --uts --mount --pid)
[[ /proc/self/ns/user -ef /proc/$holder/ns/user ]] || namespaces+=(--user --preserve-credentials)

# The double copies between processes as a debugger does, which needs this capability if their users differ.
user=()
[[ -z ${RUN_AS:-} ]] || user=(--reuid "$RUN_AS" --regid "$(id --group "$RUN_AS")" --clear-groups
  --inh-caps +sys_ptrace --ambient-caps +sys_ptrace)

# nsenter forks to enter the PID namespace, and passes no signal on. So the program ends when nsenter does.
exec nsenter --target "$holder" "${namespaces[@]}" \
  env --chdir="$PWD" DOUBLE_NODE="$node" LD_PRELOAD="$1/libverbs_double.so" \
  setpriv "${user[@]}" --pdeathsig TERM -- "${@:3}"
