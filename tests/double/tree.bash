# shellcheck shell=bash
# The parts that models.bash builds a node from. They describe node number $node, whose folder is the working
# directory, and only take notes: write_tree then makes all files with few processes.
# shellcheck disable=SC2154

# shellcheck source=tests/double/attributes.bash
source "$(dirname "${BASH_SOURCE[0]}")/attributes.bash"

declare -A folders files links
# The first device on each card and on each cable, which stands for it in the double's records.
declare -A first_on
devices=0

# put FOLDER NAME=TEXT...
put() {
  local file
  folders[$1]=
  for file in "${@:2}"; do files[$1/${file%%=*}]=${file#*=}; done
}

# put_link LINK TARGET: both from the node's folder. The link is relative, as the kernel's are.
put_link() {
  local from=${1%/*} up=
  folders[$from]='' folders[$2]=''
  while [[ $2 != "$from"/* ]]; do from=${from%/*} up+=../; done
  links[$1]=$up${2#"$from"/}
}

# configure LINE...: for `ip -batch`, in the node's network namespace.
configure() {
  local line
  for line; do files[double/network]+=$line$'\n'; done
}

write_tree() {
  local path
  mkdir -p "${!folders[@]}" sys/class/{infiniband,net} state
  for path in "${!files[@]}"; do echo "${files[$path]}" >"$path"; done
  for path in "${!links[@]}"; do printf '%s\0' "${links[$path]}" "$path"; done | xargs --null --max-args=2 ln -s
  for path in "${!files[@]}"; do [[ $path != */vpd ]] || chmod 600 "$path"; done
}

# What each driver has besides its byte counters matters only in that it exists.
put_counters() {
  case ${nic[driver]} in
    mlx5_core)
      put "$1/counters" {excessive_buffer_overrun_errors,link_downed,link_error_recovery,local_link_integrity_errors}=0 \
        {multi,uni}cast_{rcv,xmit}_packets=0 port_{rcv,xmit}_{constraint_errors,data,packets}=0 port_rcv_errors=0 \
        port_rcv_{remote_physical,switch_relay}_errors=0 port_xmit_{discards,wait}=0 {symbol_error,VL15_dropped}=0
      put "$1/hw_counters" {packet_seq_err,local_ack_timeout_err,rp_cnp_handled,np_ecn_marked_roce_packets}=0
      ;;
    ionic)
      put "$1/hw_counters" {tx,rx}_rdma_{{ucast,mcast}_{bytes,pkts},cnp_pkts}=0 \
        {req_rx_pkt_seq_err,tx_rdma_ack_timeout,rx_rdma_ecn_pkts}=0
      ;;
    bnxt_en)
      put "$1/hw_counters" {tx,rx}_{bytes,pkts,cnp_pkts}=0 {rx_roce_errors,tx_roce_discards,rx_ecn_marked_pkts}=0 \
        {seq_err_naks_rcvd,to_retransmits,max_retry_exceeded}=0
      ;;
  esac
}

# put_function ADDRESS: sets $function to its folder. Each card has a root port to itself.
put_function() {
  local root bridge class=0x020700
  [[ ${nic[layer]} == InfiniBand ]] || class=0x020000
  if [[ ${nic[hyper_v]:-} ]]; then
    printf -v root 'VMBUS:00/47505500-%s-0000-3130-444531303244/pci%s' "${1%%:*}" "${1%:*}"
    function=sys/devices/LNXSYSTM:00/LNXSYBUS:00/ACPI0004:00/$root/$1
  else
    printf -v root '%s:%02x' "${1%%:*}" $((16#${1:5:2} - 1))
    bridge=sys/devices/pci$root/$root:01.0 function=$bridge/$1
    put "$bridge" vendor=0x8086 device=0x352a class=0x060400
    put_link "sys/bus/pci/devices/$root:01.0" "$bridge"
    show_pcie put "$bridge" current "${nic[generation]}" "${nic[lanes]}"
    show_pcie put "$bridge" max "${nic[generation]}" "${nic[lanes]}"
  fi

  put "$function" "vendor=0x${nic[ids]%:*}" "device=0x${nic[ids]#*:}" "class=$class" numa_node=-1
  [[ -z ${nic[vpd]:-} ]] || put "$function" "vpd=${nic[vpd]}"
  if [[ ${nic[hyper_v]:-}${nic[parent]:-} ]]; then
    show_pcie put "$function" current 0 0
    show_pcie put "$function" max 0 0
  else
    show_pcie put "$function" current "${nic[generation]}" "${nic[lanes]}"
    show_pcie put "$function" max "${nic[generation]}" "${nic[lanes]}"
    put "$function" sriov_totalvfs=8 "sriov_numvfs=${nic[virtual_functions]:-0}"
  fi
  put_link "$function/driver" "sys/bus/pci/drivers/${nic[driver]}"
  put_link "sys/bus/pci/drivers/${nic[driver]}/$1" "$function"
  put_link "sys/bus/pci/devices/$1" "$function"
  put double/owners "$1=${nic[name]}"
}

# put_netdev FOLDER [SOCKET]
put_netdev() {
  put "$1" "mtu=${nic[mtu]}" dev_port=0 dev_id=0x0
  if [[ ${nic[layer]} == Ethernet ]]; then put "$1" type=1; else put "$1" type=32; fi
  put "$1/statistics" {tx,rx}_bytes=0
  [[ $1 == */virtual/* ]] || put_link "$1/device" "${1%/net/*}"
  [[ -z ${2:-} ]] || put "$1" "phys_port_name=p$2" "phys_switch_id=${image_guid//:/}"
  put_link "sys/class/net/${1##*/}" "$1"
}

# The NIC offloads the bond, so its two functions show as one RDMA device, on the first.
put_bond() {
  local socket=0 member folder function bond=sys/${nic[netdev_folder]}
  put_netdev "$bond"
  put "$bond/bonding" 'mode=802.3ad 4' "slaves=${nic[bond]}"
  for member in ${nic[bond]}; do
    put_function "${nic[pci]%.*}.$socket"
    folder=$function/net/$member
    put_netdev "$folder" $((socket++))
    put "$folder/bonding_slave" mii_status=up state=active
    put_link "$folder/master" "$bond"
    put_link "$bond/lower_$member" "$folder"
    nic[member_folders]+=" ${folder#sys/}"
  done
  nic[members]=$socket
}

put_netdevs() {
  local socket=
  [[ ${nic[netdev]:-} ]] || return 0
  put double/owners "${nic[netdev]}=${nic[name]}"
  if [[ ${nic[bond]:-} ]]; then
    nic[netdev_folder]=devices/virtual/net/${nic[netdev]}
    put_bond
  else
    nic[netdev_folder]=${nic[function]}/net/${nic[netdev]}
    [[ ${nic[layer]} == InfiniBand || ${nic[hyper_v]:-} ]] || socket=${nic[socket]}
    put_netdev "sys/${nic[netdev_folder]}" "$socket"
  fi

  [[ ${nic[layer]} == Ethernet ]] || return 0
  # A bridge without ports holds an address and carries nothing, and every kernel has bridges.
  configure "link add ${nic[netdev]} up type bridge"
  [[ -z ${nic[address]:-} ]] || configure "address add ${nic[address]} dev ${nic[netdev]}"
  [[ -z ${nic[route]:-} ]] || configure "route add ${nic[route]} dev ${nic[netdev]}"
}

# put_gids PORT_FOLDER
put_gids() {
  local slot=0 gids=("fe80:0000:0000:0000:$guid") types=('IB/RoCE v1' 'RoCE v2') gid type octets
  if [[ ${nic[layer]} == InfiniBand ]]; then
    put "$1/gids" "0=${gids[0]}"
    return
  fi
  if [[ ${nic[address]:-} ]]; then
    IFS=./ read -ra octets <<<"${nic[address]}"
    printf -v 'gids[1]' '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x' "${octets[@]:0:4}"
  fi
  [[ ${nic[driver]} != ionic ]] || types=('RoCE v2')
  for gid in "${gids[@]}"; do
    for type in "${types[@]}"; do
      put "$1/gids" "$slot=$gid"
      put "$1/gid_attrs/types" "$slot=$type"
      put "$1/gid_attrs/ndevs" "$((slot++))=${nic[netdev]}"
    done
  done
}

put_rdma_device() {
  local folder=$function/infiniband/${nic[name]} uverbs=$function/infiniband_verbs/uverbs${nic[device]} slot=0 pkey
  put "$folder" 'node_type=1: CA' "fw_ver=${nic[firmware]}" "node_guid=$guid" "sys_image_guid=$image_guid"
  [[ -z ${nic[board]} ]] || put "$folder" "board_id=${nic[board]}"
  [[ -z ${nic[hca]} ]] || put "$folder" "hca_type=${nic[hca]}"
  put_link "$folder/device" "$function"
  put_link "sys/class/infiniband/${nic[name]}" "$folder"
  put "$uverbs" "ibdev=${nic[name]}"
  put_link "sys/class/infiniband_verbs/${uverbs##*/}" "$uverbs"

  put "$folder/ports/1" "link_layer=${nic[layer]}"
  for pkey in ${nic[pkeys]}; do put "$folder/ports/1/pkeys" "$((slot++))=$pkey"; done
  put_gids "$folder/ports/1"
  put_counters "$folder/ports/1"
  if [[ ${nic[link]} == up || ${nic[layer]} == Ethernet ]]; then
    show_link put sys "${nic[link]}" "${nic[gigabits]}" "${nic[lid]}"
  else
    show_link put sys "${nic[link]}" "${nic[gigabits]}" 0xffff
  fi
}

# add_nic NAME PCI_ADDRESS [FACT=VALUE...]: by default a ConnectX-7 on InfiniBand at 400 Gb/s. Other facts are
#   netdev, address, route   a netdev, and on Ethernet its address and a route through it
#   bond                     the members of that netdev
#   socket, board_of         which socket it uses, and of which board, if not its own function's and card's
#   virtual_functions        how many it has
#   parent, number           of a virtual function: its physical function's address, and its number there
#   one_qp                   the percentage of the line that one QP reaches
#   hyper_v, vpd             it is passed to a Hyper-V guest; its Vital Product Data
add_nic() {
  local fact function guid image_guid
  local -A nic=([name]=$1 [pci]=$2 [device]=$((devices++)) [socket]=${2##*.} [board_of]=${2%.*}
    [layer]=InfiniBand [segment]=infiniband [link]=up [gigabits]=400 [mtu]=4092 [pkeys]=0xffff [generation]=5 [lanes]=16
    [driver]=mlx5_core [ids]=15b3:1021 [board]=MT_0000000838 [hca]=MT4129 [firmware]=28.39.1002)
  for fact in "${@:3}"; do nic[${fact%%=*}]=${fact#*=}; done
  [[ -z ${nic[parent]:-} ]] || nic[socket]=${nic[parent]##*.}
  nic[card]=${first_on[card ${2%.*}]:=${nic[device]}}
  nic[cable]=${first_on[cable ${nic[board_of]} ${nic[socket]}]:=${nic[device]}}
  printf -v guid '0200:00ff:%04x:%04x' "$node" $((nic[device] + 1))
  printf -v image_guid '0200:00ff:%04x:%04x' "$node" $((${first_on[board ${nic[board_of]}]:=${nic[device]}} + 1))
  if [[ ${nic[layer]} == Ethernet ]]; then
    nic[lid]=0x0
    [[ ${nic[driver]} != mlx5_core ]] || nic[ece]=yes
  elif [[ -z ${nic[lid]:-} ]]; then
    printf -v 'nic[lid]' '0x%x' $((node * 64 + nic[device]))
  fi

  put_function "$2"
  nic[function]=${function#sys/}
  if [[ ${nic[parent]:-} ]]; then
    put_link "$function/physfn" "${function%/*}/${nic[parent]}"
    put_link "${function%/*}/${nic[parent]}/virtfn${nic[number]}" "$function"
  fi
  put_netdevs
  put_rdma_device

  put "double/devices/$1" wiring=
  for fact in "${!nic[@]}"; do files[double/devices/$1/wiring]+=$fact=${nic[$fact]}$'\n'; done
}
