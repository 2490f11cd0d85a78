#!/usr/bin/env bats
# `check` with nothing running on the hosts.

load common

setup_file() {
  reset_exporters
  lab repair
  install_fabricprobe
  on_nodes 'rm -f /etc/fabricprobe/*'
}

agents() { on_nodes 'pgrep -a fabricprobe; ls -d /tmp/fabricprobe.* 2>/dev/null; true' "$@"; }
nothing_left() { [[ -z $(agents) ]]; }

# bats test_tags=slow
@test "over ssh, with copied libraries, for a user other than root" {
  # n2 lacks a library, so that it must be copied too.
  on_nodes 'chmod 666 /dev/infiniband/uverbs*' n2 n3
  lab on n2 'for library in /usr/lib/x86_64-linux-gnu/libyaml-cpp.so.*.*; do mv "$library" /run/; done'
  cat >"$LAB_DIR/share/as-nobody" <<'SCRIPT'
host=$1
shift
exec ssh "$host" setpriv --reuid 65534 --regid 65534 --clear-groups "$(printf '%q ' "$@")"
SCRIPT
  run lab on n1 fabricprobe check n2 n3 --launcher 'bash /lab/as-nobody {host}' --copy --latency --devices rxe0
  lab on n2 'mv /run/libyaml-cpp.so.* /usr/lib/x86_64-linux-gnu/'
  echo "$output"
  [[ $status == 0 ]]

  lab on n1 fabricprobe check 'n[1-4]' --ssh -o ServerAliveInterval=9 --op send --devices rxe0 --expected-rate 100Mb/s --format json |
    jq --exit-status '(.links | length) == 12'
  nothing_left
}

@test "values with shell characters stay text, and a host that fails says why" {
  local value='a b'\''; touch /run/injected; $(touch /run/injected) "c'
  printf '#!/bin/sh\nprintf %%s "$ODD" >/lab/odd\nexec fabricprobe "$@"\n' >"$LAB_DIR/share/odd name;"
  chmod +x "$LAB_DIR/share/odd name;"
  lab on n1 fabricprobe check n2 --ssh --latency --env "ODD=$value" --remote-path '/lab/odd name;'
  [[ $(<"$LAB_DIR/share/odd") == "$value" ]]

  run lab on n1 fabricprobe check 'n2;touch /run/injected' --ssh
  [[ $status == 2 ]]
  run lab on n1 fabricprobe check n2 n3 --ssh --ssh-command 'ssh -p 9' --latency
  [[ $status == 2 && $output == *'Connection refused'* ]]
  on_nodes '! test -e /run/injected' n1 n2
}

# bats test_tags=slow
@test "no agent or file is left after Ctrl-C or kill -9" {
  local signal
  running() { (($(agents n2 n3 | grep --count ' agent') == 2)); }
  for signal in INT KILL; do
    lab on n1 fabricprobe check n2 n3 --ssh --copy --soak 10m --latency &>/dev/null 3>&- &
    eventually "$PATIENCE" running
    lab on n1 pkill "-$signal" --exact fabricprobe
    eventually "$PATIENCE" nothing_left
  done
}

@test "inside a Slurm allocation, srun starts the agents" {
  install_srun
  lab on n1 'PATH=/lab:$PATH SLURM_JOB_NODELIST="n[3-4]" fabricprobe check --srun --latency --format json' |
    jq --exit-status '[.links[].node] | unique == ["n3", "n4"]'
}

@test "ports that are cabled to each other on one host are measured from a pairs file" {
  # A cable between two more ports.
  lab on n4 'ip link add left mtu 4200 up type veth peer name right mtu 4200; ip link set right up
    ip address add fe80::a/64 dev left nodad; ip address add fe80::b/64 dev right nodad
    rdma link add rxe_a type rxe netdev left; rdma link add rxe_b type rxe netdev right
    printf "# one cable\r\nrxe_a   rxe_b\r\n" >/run/pairs'
  run lab on n4 fabricprobe check --pairs-file /run/pairs --op write --force --expected-rate 10Mb/s --format json
  lab on n4 'rdma link del rxe_a; rdma link del rxe_b; ip link del left'
  jq --exit-status '[.links[] | [.device, .peer_device, .pass]] == [["rxe_a", "rxe_b", true], ["rxe_b", "rxe_a", true]]' <<<"$output"
}
