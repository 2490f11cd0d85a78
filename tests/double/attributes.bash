# shellcheck shell=bash
# How sysfs spells the state of a link, for tree.bash and faults.bash alike. Each function hands its files to
# WRITER, a function that takes FOLDER NAME=TEXT..., and describes the device in the caller's array `nic`.
# shellcheck disable=SC2154

# show_link WRITER SYSFS up|init|polling|disabled GIGABITS LID
show_link() {
  local state='1: DOWN' physical='2: Polling' gigabits=$4 member
  local carrier=(operstate=down carrier=0 speed=-1)
  local -A lanes=([10]='4X SDR' [25]='1X EDR' [40]='4X QDR' [50]='1X HDR' [100]='4X EDR' [200]='4X HDR' [400]='4X NDR' [800]='4X XDR')
  [[ ${lanes[$gigabits]:-} ]] || { echo "no port has $gigabits Gb/s; there are ${!lanes[*]}" >&2 && return 1; }
  case $3 in
    up) state='4: ACTIVE' physical='5: LinkUp' carrier=(operstate=up carrier=1 "speed=${gigabits}000") ;;
    init) state='2: INIT' physical='5: LinkUp' ;;
    disabled) physical='3: Disabled' ;;
  esac
  # Without a link, drivers show a rate that means nothing.
  if [[ $state == '1: DOWN' ]]; then
    if [[ ${nic[layer]} == Ethernet ]]; then gigabits=40; else gigabits=10; fi
  fi

  for member in ${nic[member_folders]:-}; do "$1" "$2/$member" "${carrier[@]}"; done
  [[ $3 != up ]] || carrier[2]=speed=$(($4 * 1000 * ${nic[members]:-1}))
  [[ -z ${nic[netdev]:-} ]] || "$1" "$2/${nic[netdev_folder]}" "${carrier[@]}"
  # The state comes last, so that whoever sees ACTIVE finds the rest in place.
  "$1" "$2/${nic[function]}/infiniband/${nic[name]}/ports/1" "rate=$gigabits Gb/sec (${lanes[$gigabits]})" "lid=$5" \
    "phys_state=$physical" "state=$state"
}

# show_pcie WRITER FOLDER current|max GENERATION LANES
show_pcie() {
  local speeds=(Unknown {2.5,5.0,8.0,16.0,32.0,64.0}' GT/s PCIe')
  "$1" "$2" "$3_link_speed=${speeds[$4]}" "$3_link_width=$5"
}
