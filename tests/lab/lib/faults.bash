# shellcheck shell=bash disable=SC2154
# Shaping and faults. All but port-down act in the switches, where a guest cannot see the cause.
# The switch port of node n2 on rail 0 is the tap n2r0.

check_port() {
  check_node "$1"
  check_rail "$2"
}

check_rate() {
  [[ $1 == off || $1 =~ ^[0-9]+(\.[0-9]+)?[kmg]bit$ ]] || die "'$1' is not a rate such as 100mbit, or off"
}

all_ports() {
  local node rail
  for node in $(cmd_nodes); do
    for ((rail = 0; rail < rail_count; rail++)); do echo "${node}r$rail"; done
  done
}

# shape RATE LINK...
# The bucket holds just two frames, so that a short transfer cannot read above the rate. The queue is
# deep, so that the link slows traffic without dropping any, as a lossless fabric does.
shape() {
  local link qdisc="tbf rate $1 burst 9000 limit 32mb"
  [[ $1 != off ]] || qdisc='pfifo limit 8000'
  for link in "${@:2}"; do echo "qdisc replace dev $link root $qdisc"; done | in_lab tc -batch -
}

# drop_frames FAULT MATCH...: drops the frames that meet any MATCH, in place of FAULT's earlier rules.
drop_frames() {
  local chain="bridge faults $1" match
  {
    echo "add table bridge faults"
    echo "add chain $chain { type filter hook forward priority 0; }"
    echo "flush chain $chain"
    for match in "${@:2}"; do echo "add rule $chain $match drop"; done
  } | in_lab nft --file -
}

# The same, for RoCE frames only. Others pass, ARP among them, as they do when only a switch's RDMA class is broken.
drop() {
  local matches=("${@:2}")
  drop_frames "$1" "${matches[@]/#/udp dport 4791 }"
}

# drop_at_port FAULT PORT MATCH: the same, for both directions of one port.
drop_at_port() { drop "$1_$2" "iifname $2 $3" "oifname $2 $3"; }

cmd_rate() {
  check_port "$1" "$2"
  check_rate "$3"
  shape "$3" "$1r$2"
}

cmd_rate_all() {
  local ports
  check_rate "$1"
  mapfile -t ports < <(all_ports)
  shape "$1" "${ports[@]}"
  echo "$1" >"$LAB_DIR/rate"
}

cmd_loss() {
  check_port "$1" "$2"
  if [[ $3 == off ]]; then
    drop "loss_$1r$2"
    return
  fi
  [[ ${3%\%} =~ ^([0-9]{1,3})(\.([0-9]{1,4}))?$ ]] || die "'$3' is not a percentage such as 0.1, or off"
  local decimals=${BASH_REMATCH[3]}0000
  local per_million=$((10#${BASH_REMATCH[1]}${decimals:0:4}))
  ((0 < per_million && per_million <= 1000000)) || die "loss must be above 0 and at most 100"
  drop_at_port loss "$1r$2" "numgen random mod 1000000 <= $((per_million - 1))"
}

cmd_blackhole() {
  check_port "$1" "$2"
  drop_at_port blackhole "$1r$2" ''
}

cmd_drop_large() {
  check_port "$1" "$2"
  drop_at_port large "$1r$2" 'meta length > 1500'
}

cmd_partition() {
  check_node "$1"
  drop_frames "partition_$1" {iifname,oifname}" \"$1"{m,'r*'}"\" tcp "{sport,dport}' 18521'
}

cmd_pull_cable() {
  check_port "$1" "$2"
  in_lab ip link set "$1r$2" down
}

cmd_port_down() {
  check_port "$1" "$2"
  echo "link set rail$2 up" >>"$LAB_DIR/$1.repairs"
  ssh_to "$1" "ip link set rail$2 down" </dev/null
}

# By MAC address, which holds across a split.
cmd_drop_pair() {
  check_port "$1" "$3"
  check_node "$2"
  [[ $1 != "$2" ]] || die "a pair is two different nodes"
  local first second
  first=$(mac_address "$1" "$3")
  second=$(mac_address "$2" "$3")
  drop "pair_$1_$2r$3" "ether saddr $first ether daddr $second" "ether saddr $second ether daddr $first"
}

cmd_drop_source_ports() {
  check_rail "$1"
  local node matches=()
  for node in $(cmd_nodes); do matches+=("iifname ${node}r$1 udp sport & 3 == 0"); done
  drop "source_ports_r$1" "${matches[@]}"
}

# Prints the `ip -batch` input that makes a rail one switch again.
rejoin_commands() {
  local node
  [[ -e $LAB_DIR/rail$1.split ]] || return 0
  for node in $(cmd_nodes); do echo "link set ${node}r$1 master rail$1"; done
  echo "link delete trunk$1a"
  echo "link delete leaf$1"
  rm "$LAB_DIR/rail$1.split"
}

cmd_split() {
  local rail=$1 rate=$2 node
  check_rail "$rail"
  check_rate "$rate"
  for node in "${@:3}"; do check_node "$node"; done
  {
    rejoin_commands "$rail"
    switch_commands "leaf$rail"
    echo "link add trunk${rail}a type veth peer name trunk${rail}b"
    plug_commands "trunk${rail}a" "rail$rail"
    plug_commands "trunk${rail}b" "leaf$rail"
    for node in "${@:3}"; do echo "link set ${node}r$rail master leaf$rail"; done
  } | in_lab ip -batch -
  : >"$LAB_DIR/rail$rail.split"
  shape "$rate" "trunk${rail}a" "trunk${rail}b"
}

cmd_repair() {
  local rail node rate
  # Adding the table first makes deleting it succeed when there was none.
  in_lab nft 'add table bridge faults; delete table bridge faults'
  {
    for ((rail = 0; rail < rail_count; rail++)); do rejoin_commands "$rail"; done
    all_ports | sed 's/.*/link set & up/'
  } | in_lab ip -batch -
  rate=$(recorded rate)
  cmd_rate_all "${rate:-off}"
  for node in $(cmd_nodes); do
    [[ -e $LAB_DIR/$node.repairs ]] || continue
    ssh_to "$node" 'ip -batch -' <"$LAB_DIR/$node.repairs"
    rm "$LAB_DIR/$node.repairs"
  done
}
