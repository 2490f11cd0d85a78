#!/usr/bin/env bats
# Switches that answer from one address for all their links.

load routed

setup_file() { start_routed_lab unnumbered; }
teardown_file() { lab down; }

@test "a slow link is named by its two switches, and no more" {
  slow_link spine2 leaf3
  timed named 300 is_reported '198.19.251.2>198.19.250.3' 'one of the links between 198.19.251.2 and 198.19.250.3, towards 198.19.250.3'
  mend spine2 leaf3
  timed cleared 60 nothing_is_reported
  only_cables '198.19.251.2>198.19.250.3'
}

@test "so is one of two parallel links" {
  lab switch leaf1 ip link add second mtu 4200 up type veth peer name second mtu 4200 netns "/proc/$(<"$LAB_DIR/spine1.router")/ns/net"
  lab switch spine1 ip -batch - <<<$'link set second up\naddress add 198.19.251.1/32 dev second'
  echo 'nexthop via 198.19.251.1 dev second onlink' >>"$LAB_DIR/leaf1.uplinks"
  lab switch leaf1 ip address add 198.19.250.1/32 dev second
  lab withdraw leaf1
  slow_link leaf1 second
  timed named 600 is_reported '198.19.101.254>198.19.251.1' 'one of the links between'
  only_cables '198.19.101.254>198.19.251.1'
}
