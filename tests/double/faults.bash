# shellcheck shell=bash
# What can happen to a device of a fleet, before or while its exporter runs: see README.md. All functions take
# NODE DEVICE first.

# shellcheck source=tests/double/attributes.bash
source "$(dirname "${BASH_SOURCE[0]}")/attributes.bash"

# read_nic NODE DEVICE: fills the caller's array `nic` with the device's wiring.
read_nic() {
  local name value folder=$FLEET/$1/double/devices/$2
  [[ -f $folder/wiring ]] || { echo "$1 has no device $2" >&2 && return 1; }
  nic=([control]=$folder [sysfs]=$FLEET/$1/sys)
  while IFS='=' read -r name value; do [[ -z $name ]] || nic[$name]=$value; done <"$folder/wiring"
}

# devices_with NODE FACT=VALUE
devices_with() {
  local file
  for file in "$FLEET/$1"/double/devices/*/wiring; do
    [[ $'\n'$(<"$file")$'\n' != *$'\n'"$2"$'\n'* ]] || basename "${file%/*}"
  done
}

# replace_files FOLDER NAME=TEXT...: a reader gets the old text or the new. A folder that is away is left alone.
replace_files() {
  local file draft=$FLEET/draft.$BASHPID
  [[ -d $1 ]] || return 0
  for file in "${@:2}"; do
    (umask 022 && echo "${file#*=}" >"$draft") && mv "$draft" "$1/${file%%=*}" || return
  done
}

# add_settings NODE DEVICE FILE NAME=VALUE...: the double takes the last line of each name.
add_settings() {
  local -A nic
  read_nic "$1" "$2" || return
  replace_files "${nic[control]}" "$3=$([[ ! -e ${nic[control]}/$3 ]] || cat "${nic[control]}/$3"; printf '%s\n' "${@:4}")"
}
add_fault() { add_settings "$1" "$2" faults "${@:3}"; }

# add_directed_fault NODE DEVICE NAME transmit|receive|both [NAME=VALUE...]
add_directed_fault() {
  [[ $4 =~ ^(transmit|receive|both)$ ]] || { echo "no such direction: $4" >&2 && return 1; }
  add_fault "$1" "$2" "$3=${4/both/transmit receive}" "${@:5}"
}

# Traffic

# slow_port NODE DEVICE PERCENT [DIRECTION [SIGMA]]
slow_port() { add_directed_fault "$1" "$2" slow "${4:-both}" "speed=$3" "sigma=${5:-0}" slow_transfers=100; }

# flaky_port NODE DEVICE PERCENT PERCENT_OF_TRANSFERS [DIRECTION]
flaky_port() { add_directed_fault "$1" "$2" slow "${5:-both}" "speed=$3" sigma=0 "slow_transfers=$4"; }

# lose_large_frames NODE DEVICE [DIRECTION]
lose_large_frames() { add_directed_fault "$1" "$2" large_frames_lost "${3:-both}"; }

# corrupt_bytes NODE DEVICE [DIRECTION]
corrupt_bytes() { add_directed_fault "$1" "$2" corrupt "${3:-both}"; }

cut_off() { add_fault "$1" "$2" cut_off=yes; }
break_loopback() { add_fault "$1" "$2" no_loopback=yes; }
fail_completions() { add_fault "$1" "$2" completion_errors=yes; }

# only_with NODE DEVICE PEER...: the faults above spare the traffic with all other nodes.
only_with() { add_fault "$1" "$2" "only_with=${*:3}"; }

# limit_queue_pairs NODE DEVICE PERCENT
limit_queue_pairs() { add_settings "$1" "$2" wiring "one_qp=$3"; }

# move_to_segment NODE DEVICE SEGMENT
move_to_segment() { add_settings "$1" "$2" wiring "segment=$3"; }

# Calls

# hang_verbs NODE DEVICE [CALL...]
hang_verbs() { spoil_verbs hang "$@"; }

# fail_verbs NODE DEVICE [CALL...]
fail_verbs() { spoil_verbs fail "$@"; }

spoil_verbs() {
  local call calls=${*:4} known=(ibv_{open_device,query_{device,port,gid_table,ece},get_pkey_index,alloc_pd,reg_mr,set_ece}
    ibv_{create_{comp_channel,cq,qp},modify_qp,post_{send,recv},poll_cq,req_notify_cq} all)
  [[ $1 == fail ]] || known+=(ibv_{close_device,dealloc_pd,dereg_mr,destroy_{comp_channel,cq,qp}})
  for call in $calls; do
    [[ " ${known[*]} " == *" $call "* ]] || { echo "$call cannot $1; these can: ${known[*]}" >&2 && return 1; }
  done
  add_fault "$2" "$3" "$1=${calls:-all}"
}

# hang_sysfs NODE DEVICE [listings]
hang_sysfs() { add_fault "$1" "$2" "sysfs_hang=reads ${3:-}" && : >"$FLEET/$1/double/sysfs_may_hang"; }

# Links

# set_link NODE DEVICE STATE [keep_lid] [GIGABITS]: for all functions on the device's cable.
set_link() {
  local -A nic
  local device events lid port
  read_nic "$1" "$2" || return
  for device in $(devices_with "$1" "cable=${nic[cable]}"); do
    read_nic "$1" "$device"
    lid=${nic[lid]} port=${nic[sysfs]}/class/infiniband/$device/ports/1
    [[ $3 == up || ${4:-} == keep_lid || ${nic[layer]} == Ethernet ]] || lid=0xffff
    # Before the first exporter starts, the port has been like this since boot.
    if [[ $3 != up && -e $FLEET/$1.log && -e $port/counters/link_downed && $(<"$port/state") == *ACTIVE ]]; then
      bump_counter "$1" "$device" link_downed
    fi
    show_link replace_files "${nic[sysfs]}" "$3" "${5:-${nic[gigabits]}}" "$lid" || return
    # One for each process that has the device open.
    for events in "$FLEET/$1/double/events/$device".*; do [[ ! -p $events ]] || echo 1<>"$events"; done
  done
}

# port_down NODE DEVICE [keep_lid]
port_down() {
  local -A nic
  read_nic "$1" "$2" || return
  if [[ ${nic[layer]} == Ethernet ]]; then port_disabled "$@"; else set_link "$1" "$2" polling "${3:-}"; fi
}

# port_disabled NODE DEVICE [keep_lid]
port_disabled() { set_link "$1" "$2" disabled "${3:-}"; }

# port_init NODE DEVICE [keep_lid]
port_init() { set_link "$1" "$2" init "${3:-}"; }

port_up() { set_link "$1" "$2" up; }

# set_rate NODE DEVICE GIGABITS
set_rate() { set_link "$1" "$2" up keep_lid "$3"; }

# set_mtu NODE DEVICE BYTES: of the port on InfiniBand, and of the netdev on Ethernet.
set_mtu() {
  local -A nic
  read_nic "$1" "$2" || return
  if [[ ${nic[layer]} == Ethernet ]]; then
    replace_files "${nic[sysfs]}/${nic[netdev_folder]}" "mtu=$3"
  else
    add_fault "$1" "$2" "mtu=$3"
  fi
}

# train_pcie NODE DEVICE GENERATION LANES: for the device's card, and the root port above it.
train_pcie() {
  local -A nic
  local folder bridge
  read_nic "$1" "$2" || return
  [[ -z ${nic[hyper_v]:-} ]] || { echo "$2 of $1 shows no PCIe link" >&2 && return 1; }
  bridge=${nic[sysfs]}/${nic[function]%/*}
  for folder in "$bridge" "$bridge/${nic[pci]%.*}".*; do
    [[ -L $folder/physfn ]] || show_pcie replace_files "$folder" current "$3" "$4" || return
  done
}

# bump_counter NODE DEVICE COUNTER [AMOUNT]
bump_counter() {
  local file
  for file in "$FLEET/$1/sys/class/infiniband/$2"/ports/1/{counters,hw_counters}/"$3"; do
    [[ -f $file ]] || continue
    replace_files "${file%/*}" "$3=$(($(<"$file") + ${4:-1}))"
    return
  done
  echo "$2 of $1 has no counter $3" >&2
  return 1
}

# Devices that leave

# take_away NODE DEVICE rdma|driver|function [KEEPER]: moves the device's files out of sysfs, up to that level.
# put_back on KEEPER, by default the device itself, returns them.
take_away() {
  local -A nic
  local path paths away=$FLEET/$1/double/devices/${4:-$2}/away
  read_nic "$1" "$2" || return
  paths=("class/infiniband/$2" "class/infiniband_verbs/uverbs${nic[device]}" "${nic[function]}/infiniband/$2"
    "${nic[function]}/infiniband_verbs")
  for path in ${nic[netdev_folder]:-} ${nic[member_folders]:-}; do paths+=("class/net/${path##*/}" "$path"); done
  [[ $3 == rdma ]] || paths+=("${nic[function]}"/{infiniband,net,driver} "bus/pci/drivers/${nic[driver]}/${nic[pci]}")
  [[ $3 != function ]] || paths+=("bus/pci/devices/${nic[pci]}" "${nic[function]}")
  mkdir -p "$away"
  for path in "${paths[@]}"; do
    [[ -e ${nic[sysfs]}/$path || -L ${nic[sysfs]}/$path ]] || continue
    mv "${nic[sysfs]}/$path" "$away/${path//\//|}" || return
    echo "$path" >>"$away/list"
  done
}

# remove_nic NODE DEVICE: its whole card falls off the bus.
remove_nic() {
  local -A nic
  local device
  read_nic "$1" "$2" || return
  for device in $(devices_with "$1" "card=${nic[card]}"); do take_away "$1" "$device" function "$2" || return; done
}

# unbind_driver NODE DEVICE: its virtual functions go too.
unbind_driver() {
  local -A nic
  local device
  read_nic "$1" "$2" || return
  for device in $(devices_with "$1" "parent=${nic[pci]}"); do take_away "$1" "$device" function "$2" || return; done
  take_away "$1" "$2" driver
}

bind_to_vfio() {
  local -A nic
  read_nic "$1" "$2" && unbind_driver "$1" "$2" || return
  local function=${nic[sysfs]}/${nic[function]} driver=${nic[sysfs]}/bus/pci/drivers/vfio-pci
  mkdir -p "$driver"
  ln -sr "$driver" "$function/driver"
  ln -sr "$function" "$driver/${nic[pci]}"
}

lend_to_pod() { take_away "$1" "$2" rdma; }

put_back() {
  local -A nic
  local path
  read_nic "$1" "$2" || return
  local away=${nic[control]}/away
  [[ -e $away/list ]] || return 0
  rm -f "${nic[sysfs]}/bus/pci/drivers/vfio-pci/${nic[pci]}"
  while read -r path; do
    mv --no-target-directory "$away/${path//\//|}" "${nic[sysfs]}/$path" || return
  done < <(tac "$away/list")
  rm -r "$away"
}

# repair NODE DEVICE: ends its faults. Counters, jobs and wiring stay as they are.
repair() {
  local -A nic
  read_nic "$1" "$2" && put_back "$1" "$2" || return
  [[ ${nic[hyper_v]:-} ]] || train_pcie "$1" "$2" "${nic[generation]}" "${nic[lanes]}" || return
  [[ ${nic[layer]} != Ethernet ]] || set_mtu "$1" "$2" "${nic[mtu]}" || return
  set_link "$1" "$2" "${nic[link]}" && rm -f "${nic[control]}/faults"
}

# Jobs

# set_job rdma|tcp NODE DEVICE [GIGABITS]: by default half of the port's rate.
set_job() {
  local -A nic
  read_nic "$2" "$3" || return
  [[ $1 == rdma || ${nic[netdev]:-} ]] || { echo "$3 of $2 has no netdev" >&2 && return 1; }
  echo "${EPOCHREALTIME/[.,]/} $1 ${nic[device]} ${nic[cable]} ${nic[card]} ${4:-$((nic[gigabits] / 2))}" >>"$FLEET/$2/double/jobs"
}

start_job() { set_job rdma "$@"; }
stop_job() { set_job rdma "$1" "$2" 0; }
start_tcp_job() { set_job tcp "$@"; }
stop_tcp_job() { set_job tcp "$1" "$2" 0; }
