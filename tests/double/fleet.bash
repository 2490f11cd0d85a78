# shellcheck shell=bash
# Real exporters on the verbs double, each with eight InfiniBand ports at 400 Gb/s. Node n<i> is 198.18.0.<i>, in
# network namespaces that have no route out. The fleet's files are in $FLEET.

# shellcheck source=tests/lab/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lab/helpers.bash"
double_source=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
export FABRICPROBE DOUBLE=${DOUBLE:-$double_source/../../build/tests/libverbs_double.so}

# write_files FOLDER NAME=TEXT...
write_files() {
  local file
  mkdir -p "$1"
  for file in "${@:2}"; do echo "${file#*=}" >"$1/${file%%=*}"; done
}

# make_sysfs FOLDER: eight NICs, with the files that mlx5 has.
make_sysfs() {
  local i slot nic counters=(excessive_buffer_overrun_errors link_downed link_error_recovery local_link_integrity_errors
    {multi,uni}cast_{rcv,xmit}_packets port_{rcv,xmit}_{constraint_errors,data,packets} port_rcv_errors
    port_rcv_{remote_physical,switch_relay}_errors port_xmit_{discards,wait} symbol_error VL15_dropped)
  mkdir -p "$1/class/infiniband"
  for i in {0..7}; do
    slot=$1/devices/pci0000:1$i/0000:1$i:00.0
    nic=$slot/infiniband/mlx5_$i
    write_files "$slot" {current,max}_link_speed='32.0 GT/s PCIe' {current,max}_link_width=16
    write_files "$nic" node_type='1: CA' fw_ver=28.39.1002 board_id=MT_0000000838 hca_type=MT4129
    write_files "$nic/ports/1" state='4: ACTIVE' phys_state='5: LinkUp' rate='400 Gb/sec (4X NDR)' link_layer=InfiniBand lid=0x1
    write_files "$nic/ports/1/counters" "${counters[@]/%/=0}"
    write_files "$nic/ports/1/hw_counters" {packet_seq_err,local_ack_timeout_err,rp_cnp_handled,np_ecn_marked_roce_packets}=0
    write_files "$nic/ports/1/gids" 0=fe80:0000:0000:0000:0000:0000:0000:0001
    write_files "$nic/ports/1/pkeys" 0=0xffff
    ln -s "$slot" "$nic/device"
    ln -s "$nic" "$1/class/infiniband/"
  done
}

# fleet_up NODES [CONFIG_LINE...]: SLOW=n2/mlx5_3 halves what that port sends.
fleet_up() {
  local i namespaces=(--net --mount --pid)
  ((EUID == 0)) || namespaces+=(--map-root-user)
  FLEET=$(mktemp -d)
  export FLEET
  make_sysfs "$FLEET/sys"
  "$FABRICPROBE" keygen "$FLEET/key" >/dev/null
  printf '%s\n' "peers: 198.18.0.[1-$1]" 'key_file: key' 'sysfs_root: sys' "${@:2}" >"$FLEET/config.yaml"
  SLOW=${SLOW:-} setpriv --pdeathsig KILL unshare "${namespaces[@]}" --wd "$FLEET" --fork --kill-child \
    "$double_source/boot" "$1" </dev/null &>"$FLEET/boot.log" 3>&- &
  for ((i = 1; i <= $1; i++)); do eventually 60 ask_node "n$i" /-/ready >/dev/null || return; done
}

fleet_down() {
  [[ -d ${FLEET:-} ]] || return 0
  kill -KILL "$(<"$FLEET/init.pid")"
  while [[ -e /proc/$(<"$FLEET/init.pid")/ns/net ]]; do sleep 0.05; done
  rm -rf "$FLEET"
}

# in_fleet COMMAND...: runs a program beside the nodes' switch.
in_fleet() {
  local namespaces=(--net)
  ((EUID == 0)) || namespaces+=(--user --preserve-credentials)
  nsenter --target "$(<"$FLEET/init.pid")" "${namespaces[@]}" "$@"
}

# ask_node NODE PATH [CURL_ARGUMENT...]
ask_node() { in_fleet curl --disable --silent --fail --noproxy '*' --max-time 20 "${@:3}" "http://198.18.0.${1#n}:18520$2"; }

# passing NODE COUNT: that many of its links pass.
passing() { (($(ask_node "$1" /metrics | grep --count '^fabricprobe_link_pass.* 1$') == $2)); }

# resident NODE [FIELD]: in KiB.
resident() { awk -v field="${2:-VmRSS}:" '$1 == field {print $2}' "/proc/$(<"$FLEET/$1.pid")/status"; }
