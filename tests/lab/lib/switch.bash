# shellcheck shell=bash
# Input for `ip -batch` that builds switches and their ports.
#
# No link gets an IPv6 address and no bridge snoops, so that the switches send nothing of their own
# and never filter the guests' neighbour discovery.

# Room for a 4096-byte RDMA payload and its headers.
switch_mtu=4200

# switch_commands BRIDGE
switch_commands() {
  echo "link add $1 type bridge mcast_snooping 0"
  echo "link set $1 addrgenmode none"
  echo "link set $1 up"
}

# plug_commands LINK BRIDGE
plug_commands() {
  echo "link set $1 addrgenmode none"
  echo "link set $1 mtu $switch_mtu master $2 up"
}

# port_commands TAP BRIDGE
port_commands() {
  echo "tuntap add $1 mode tap"
  plug_commands "$1" "$2"
}

# mac_address NODE RAIL: the guest's end of a link. The management network counts as rail 255.
mac_address() { printf '02:00:00:00:%02x:%02x\n' "${1#n}" "$2"; }
