# shellcheck shell=bash disable=SC2154
# Rail 0 as a routed leaf-spine fabric. Each switch is a Linux router in a network namespace of its own, which a
# sleeping process holds.

router_namespace() { echo "/proc/$(recorded "$1.router")/ns/net"; }

cmd_switch() {
  [[ -e $LAB_DIR/$1.router ]] || die "no switch '$1': 'lab route' makes leaf1, spine1 and so on"
  in_lab nsenter "--net=$(router_namespace "$1")" "${@:2}"
}

# It hashes on addresses and ports, and answers a trace from the port that received it.
add_router() {
  # shellcheck disable=SC2016
  in_lab setsid --fork unshare --net bash -c 'read -r pid _ </proc/self/stat && echo "$pid" >"$0" && exec sleep infinity' \
    "$LAB_DIR/$1.router" </dev/null &>/dev/null 3>&-
  until [[ -s $LAB_DIR/$1.router ]]; do sleep 0.02; done
  cmd_switch "$1" sysctl --quiet net.ipv4.{ip_forward,fib_multipath_hash_policy,icmp_errors_use_inbound_ifaddr}=1 \
    net.ipv4.conf.{all,default}.rp_filter=0
  cmd_switch "$1" ip link set lo up
}

# join_routers LEAF SPINE KIND
join_routers() {
  local leaf=leaf$1 spine=spine$2 near=198.19.$((200 + $1)).$((2 * $2)) far=198.19.$((200 + $1)).$((2 * $2 + 1)) bits=31
  [[ $3 == numbered ]] || near=198.19.250.$1 far=198.19.251.$2 bits=32
  in_lab ip link add "$spine" netns "$(router_namespace "$leaf")" mtu "$switch_mtu" type veth \
    peer name "$leaf" netns "$(router_namespace "$spine")" mtu "$switch_mtu"
  cmd_switch "$leaf" ip -batch - <<END
link set $spine up
address add $near/$bits dev $spine
route add $far/32 dev $spine
END
  cmd_switch "$spine" ip -batch - <<END
link set $leaf up
address add $far/$bits dev $leaf
route add $near/32 dev $leaf
route add 198.19.$((100 + $1)).0/24 via $near dev $leaf
END
  echo "nexthop via $far dev $spine" >>"$LAB_DIR/$leaf.uplinks"
}

# The leaf routes over all spines but those that are named.
cmd_withdraw() {
  local uplinks
  read -ra uplinks < <(grep --invert-match --word-regexp --file=<(printf '%s\n' none "${@:2}") "$LAB_DIR/$1.uplinks" | xargs)
  cmd_switch "$1" ip route replace 198.19.0.0/16 "${uplinks[@]}"
}

cmd_route() {
  local leaves=$1 spines=$2 kind=${3:-numbered} leaf spine i
  if ! is_between "$leaves" 2 "$node_count" || ! is_between "$spines" 1 32; then die "too many or too few switches"; fi
  [[ ! -e $LAB_DIR/leaf1.router ]] || die "rail 0 is routed already"
  for ((spine = 1; spine <= spines; spine++)); do add_router "spine$spine"; done
  for ((leaf = 1; leaf <= leaves; leaf++)); do
    add_router "leaf$leaf"
    {
      switch_commands "hosts$leaf"
      echo "link add gateway$leaf type veth peer name hosts netns $(router_namespace "leaf$leaf") mtu $switch_mtu"
      plug_commands "gateway$leaf" "hosts$leaf"
    } | in_lab ip -batch -
    cmd_switch "leaf$leaf" ip -batch - <<<"link set hosts up"$'\n'"address add 198.19.$((100 + leaf)).254/24 dev hosts"
    for ((spine = 1; spine <= spines; spine++)); do join_routers "$leaf" "$spine" "$kind"; done
    cmd_withdraw "leaf$leaf"
  done
  for ((i = 1; i <= node_count; i++)); do
    leaf=$((1 + (i - 1) * leaves / node_count))
    in_lab ip link set "n${i}r0" master "hosts$leaf"
    ssh_to "n$i" 'ip -batch -' <<END
address flush dev rail0 scope global
address add 198.19.$((100 + leaf)).$i/24 dev rail0
route add 198.19.64.0/18 via 198.19.$((100 + leaf)).254
route add 198.19.192.0/18 via 198.19.$((100 + leaf)).254
END
  done
}
