#!/usr/bin/env bats
# The switch port of each cable, from real lldpd, from a real subnet on ibsim, and from a cabling file.

load common

setup_file() {
  "$BATS_TEST_DIRNAME/../../scripts/install-deps" switches
  cd "$BATS_FILE_TMPDIR" || return
  # Unpacked, since installing them would start two services.
  apt-get -qq -o "APT::Sandbox::User=$(id -un)" download lldpd opensm
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  chmod -R u-s usr/sbin
  export PATH=$PWD/usr/sbin:$PATH LD_LIBRARY_PATH=$PWD/usr/lib/x86_64-linux-gnu:$PWD/usr/lib NEIGHBORS=$FABRICPROBE-neighbors
}

# fleet NODES [CONFIG_LINE...]
fleet() {
  fleet_make "$@" "${QUICK[@]}"
  echo "neighbors_file: $FLEET/node/neighbors.json" >>"$FLEET/config.yaml"
}

# start_lldpd NODE NAME INTERFACES: it wants a user of its own, and a socket in the node's /run.
start_lldpd() {
  if [[ ! -e $FLEET/passwd ]]; then
    { cat /etc/passwd && echo '_lldpd:x:0:0::/:/bin/false'; } >"$FLEET/passwd"
    { cat /etc/group && echo '_lldpd:x:0:'; } >"$FLEET/group"
  fi
  [[ -e $FLEET/$2.conf ]] || printf '%s\n' "configure system hostname $2" 'configure lldp tx-interval 1' >"$FLEET/$2.conf"
  # shellcheck disable=SC2016
  on_node "$1" unshare --mount sh -c 'mount --bind "$0/passwd" /etc/passwd && mount --bind "$0/group" /etc/group &&
    exec env -u LD_PRELOAD lldpd -d -u "/run/$1.socket" -L "$(command -v lldpcli)" -O "$0/$1.conf" -I "$2" -C "$2"' \
    "$FLEET" "$2" "$3" &>"$FLEET/lldpd-$2.log" 3>&- &
}

# plug NODE NETDEV SWITCH_PORT: the netdev becomes one end of a cable, with the addresses that it had.
plug() {
  {
    echo "link delete $2"
    echo "link add $2 up type veth peer name $3"
    echo "link set $3 up"
    grep --extended-regexp "^(address|route) .* $2( |$)" "$FLEET/$1/double/network"
  } | on_node "$1" ip -batch -
}

read_lldp() { on_node "$1" "$NEIGHBORS" --once --lldp-socket "/run/$1.socket" --output "$FLEET/$1/neighbors.json"; }
reads_and_says() { read_lldp "$1" && says "$@"; }

@test "with real lldpd, a fault names its switch port, and two swapped cables are miscabled though every link passes" {
  printf '%s\r\n' 'Hall 2;;;' 'Node;Device;Switch;Switch port' 'n1;bnxt_re0;leaf0;swp1' 'n1;enp35s0np0;leaf1;swp1' \
    'n2;bnxt_re0;leaf0;swp2' >"$BATS_TEST_TMPDIR/cabling.csv"
  MODELS=broadcom fleet 4
  plug n1 enp6s0np0 swp1
  plug n1 enp35s0np0 swp01
  start_lldpd n1 n1 'enp*'
  start_lldpd n1 leaf1 swp1
  start_lldpd n1 leaf0 swp01
  fleet_start
  at n1 doctor | grep 'cables: .*enable fabricprobe-neighbors'
  slow_port n1 bnxt_re0 50 transmit
  eventually "$PATIENCE" reads_and_says n1 '^FAULT: bnxt_re0:1 slow on transmit .*, cabled to leaf1 port swp1$'
  ask_node n1 /metrics | grep '^fabricprobe_port_fault{.*switch="leaf1",switch_port="swp1"'

  repair n1 bnxt_re0
  echo "cabling_file: $BATS_TEST_TMPDIR/cabling.csv" >>"$FLEET/config.yaml"
  eventually "$PATIENCE" reads_and_says n1 '^WARNING: bnxt_re0:1 miscabled \(the plan has leaf0 port swp1\), cabled to leaf1 port swp1, and 1 more port'
  eventually "$PATIENCE" measured
  run check_fleet --quick --op write
  [[ $status == 0 && $output == *'bnxt_re1:1 miscabled'* ]]
  ask_node n2 /metrics | grep '^fabricprobe_port_neighbor_info{device="bnxt_re0".*switch="leaf0",switch_port="swp2"} 1'
}

# bats test_tags=slow
@test "with real lldpd and no plan, a top-of-rack fabric raises nothing, and two cables that break the pattern of rails do" {
  MODELS=broadcom fleet 8
  for node in $(fleet_nodes); do
    plug "$node" enp6s0np0 "swp${node#n}"
    plug "$node" enp35s0np0 "swp1${node#n}"
    start_lldpd "$node" "$node" 'enp*'
    start_lldpd "$node" rack 'swp*'
  done
  fleet_start
  is_cabled_to() { read_lldp "$1" && [[ $(ask_node "$1" /metrics | grep --count "neighbor_info.*switch=\"$2") == 2 ]]; }
  for node in $(fleet_nodes); do eventually "$PATIENCE" is_cabled_to "$node" rack; done
  for node in $(fleet_nodes); do eventually "$PATIENCE" passing "$node" 56; done
  sleep 8
  all_say '^OK'

  for node in $(fleet_nodes); do on_node "$node" lldpcli -u /run/rack.socket configure lldp status disabled; done
  start_lldpd n1 leaf1 swp1
  start_lldpd n1 leaf0 swp11
  for n in 2 3 4 5 6 7 8; do
    start_lldpd "n$n" leaf0 "swp$n"
    start_lldpd "n$n" leaf1 "swp1$n"
  done
  for node in $(fleet_nodes); do eventually "$PATIENCE" is_cabled_to "$node" leaf; done
  eventually "$PATIENCE" says n1 '^WARNING: bnxt_re0:1 miscabled .*cabled to leaf1 port swp1, and 1 more port'
  all_say '^OK' n{2..8}
}

# start_subnet: ibsim and opensm, on the fabric that is in the file of that name.
start_subnet() {
  export IBSIM_SOCKNAME=fabricprobe$$ OSM_CACHE_DIR=$PWD OSM_TMP_DIR=$PWD
  mkfifo console
  exec {console}<>console
  setpriv --pdeathsig KILL ibsim -s fabric <console &>ibsim.log 3>&- &
  eventually 30 grep ready ibsim.log
  on_host n1 timeout 60 opensm --once --log_file "$PWD/opensm.log"
}
on_host() { SIM_HOST=$1 LD_PRELOAD=/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so "${@:2}"; }
tell_ibsim() { echo "$1" >&"$console"; }

# start_reader NODE
start_reader() {
  on_host "$1" exec setpriv --pdeathsig KILL "$NEIGHBORS" --interval 0.5 --lldp-socket none \
    --state-dir "$FLEET/$1/state" --output "$FLEET/$1/neighbors.json" &>"$FLEET/reader-$1.log" 3>&- &
}

# reported LINE...: all that the fleet says of cables, each as "NODE REASON WHERE".
reported() {
  local node
  diff <(printf '%s\n' "$@") <(for node in $(fleet_nodes); do
    ask_node "$node" /metrics | sed -n "s/^fabricprobe_cable_fault.*reason=\"\([^\"]*\)\".*where=\"the cable from \(.*\)\"} 1/$node \1 \2/p" | sort
  done)
}

@test "on ibsim with a real opensm, one node reads each leaf's uplinks, and another takes over" {
  cd "$BATS_TEST_TMPDIR"
  cat >fabric <<'END'
Hca 1 "n1"
[1] "MF0;leaf1:MQM9700/U1"[1]

Hca 1 "n2"
[1] "MF0;leaf1:MQM9700/U1"[2]

Hca 1 "n3"
[1] "leaf2"[1]

Switch 8 "MF0;leaf1:MQM9700/U1"
[1] "n1"[1]
[2] "n2"[1]
[6] "spine1"[1] # lid 0 4xHDR
[7] "spine1"[2] # lid 0 2xHDR
[8] "spine1"[3] # lid 0 4xHDR

Switch 8 "leaf2"
[1] "n3"[1]
[7] "spine1"[4] # lid 0 4xHDR
[8] "spine1"[5] # lid 0 4xHDR

Switch 8 "spine1"
[1] "MF0;leaf1:MQM9700/U1"[6] # lid 0 4xHDR
[2] "MF0;leaf1:MQM9700/U1"[7] # lid 0 2xHDR
[3] "MF0;leaf1:MQM9700/U1"[8] # lid 0 4xHDR
[4] "leaf2"[7] # lid 0 4xHDR
[5] "leaf2"[8] # lid 0 4xHDR
END
  start_subnet
  MODELS=ibsim fleet 3
  for node in n1 n2 n3; do
    start_reader $node
    eventually 30 test -e "$FLEET/$node/neighbors.json"
  done
  fleet_start
  local narrow='low_rate leaf1 port 7 to spine1 port 2' dead='port_down leaf1 port 8 to spine1 port 3'
  local noisy='n3 link_errors leaf2 port 7 to spine1 port 4' errors=0
  eventually "$PATIENCE" reported "n1 $narrow"
  ask_node n2 /metrics | grep '^fabricprobe_port_neighbor_info.*switch="leaf1",switch_port="2"'
  ask_node n3 /metrics | grep '^fabricprobe_port_neighbor_info.*switch="leaf2",switch_port="1"'

  until reported "n1 $narrow" "$noisy"; do
    ((errors < 20000))
    tell_ibsim "PerformanceSet \"spine1\"[4] PortCounters.SymbolErrorCounter=$((errors += 100))"
    sleep 0.5
  done >/dev/null
  tell_ibsim 'Unlink "spine1"[3]'
  eventually "$PATIENCE" reported "n1 $narrow" "n1 $dead" "$noisy"
  stop_node n1
  eventually "$PATIENCE" reported "n2 $narrow" "n2 $dead" "$noisy"
  start_node n1
  tell_ibsim 'ReLink "spine1"[3]'
  eventually "$PATIENCE" reported "n1 $narrow" "$noisy"

  # As a key would, this drops every management packet there.
  tell_ibsim 'Error "leaf2"[1] 100'
  eventually "$PATIENCE" grep 'next try is in 4' "$FLEET/reader-n3.log"
  [[ $(grep --only-matching 'next try is in .*' "$FLEET/reader-n3.log" | head -2 | xargs) == 'next try is in 2s next try is in 4s' ]]
  eventually "$PATIENCE" reported "n1 $narrow"
  ask_node n3 /metrics | grep '^fabricprobe_port_neighbor_info.*switch="leaf2",switch_port="1"'
  tell_ibsim Quit
}

@test "the reader links to no call that could send a Set, and the exporter to no management library" {
  [[ $(nm --dynamic --undefined-only --just-symbols "$NEIGHBORS" | sed -n 's/@IBU\?MAD.*//p' | sort | xargs) == \
    "mad_get_field mad_get_field64 mad_rpc_close_port mad_rpc_open_port mad_rpc_set_retries pma_query_via smp_query_via umad_free_ca_device_list umad_get_ca umad_get_ca_device_list umad_release_ca" ]]
  run ! grep 'libibu\?mad' <(ldd "$FABRICPROBE")
}
