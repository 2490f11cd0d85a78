# shellcheck shell=bash disable=SC2154
# The virtual machines. Paths are relative to the lab's folder.

qemu=(qemu-system-x86_64 -nodefaults -no-user-config -display none -no-reboot -kernel cache/vmlinux)

# Hardening, self-tests and tracing set-up are dear under emulation and of no use to a test.
kernel_options=(console=ttyS0 quiet panic=-1 no_timer_check mitigations=off rodata=off
  init_on_alloc=0 randomize_kstack_offset=off audit=0 lsm=capability nowatchdog cryptomgr.notests
  'initcall_blacklist=jent_mod_init,trace_eval_init,tracer_init_tracefs,bpf_tcp_ca_kfunc_init')

# Inside another virtual machine /dev/kvm may open and then hang, so only a boot tells. With no root
# file system to mount, a kernel that ran to the end panics and QEMU exits.
kvm_boots() {
  timeout --signal=KILL 4 "${qemu[@]}" -accel kvm -cpu host -m 256 -serial file:kvm-trial.log \
    -append "${kernel_options[*]}" && grep -q 'Unable to mount root' kvm-trial.log
}

# Sets accelerator. A failed trial takes seconds, so its verdict is kept until the host reboots.
choose_accelerator() {
  local host_boot verdict=$cache_root/kvm-failed
  host_boot=$(</proc/sys/kernel/random/boot_id)
  accelerator=${LAB_ACCEL:-}
  [[ -z $accelerator ]] || return 0
  accelerator=tcg
  if [[ ! -w /dev/kvm ]] || grep -qsx "$host_boot" "$verdict"; then return; fi
  if kvm_boots 2>/dev/null; then accelerator=kvm; else echo "$host_boot" >"$verdict" || true; fi
}

# nic_options TAP MAC [MORE]
nic_options() {
  options+=(-netdev "tap,id=$1,ifname=$1,script=no,downscript=no"
    -device "virtio-net-pci,netdev=$1,mac=$2,romfile=${3:-}")
}

run_machine() {
  local node=$1 rail options place=
  case $accelerator in
    kvm) options=(-accel kvm -cpu host) ;;
    # QEMU 7.2 can corrupt the flags register in cmpxchg16b, which the kernel's allocator uses: a
    # guest under RDMA load then dies of a double fault. Five-level paging only adds work.
    tcg) options=(-accel 'tcg,tb-size=256' -cpu 'max,la57=off,cx16=off') ;;
    *) die "LAB_ACCEL must be kvm or tcg" ;;
  esac
  [[ -z ${LAB_PCIE:-} ]] || options+=(-machine q35)
  nic_options "${node}m" "$(mac_address "$node" 255)"
  for ((rail = 0; rail < rail_count; rail++)); do
    if [[ -n ${LAB_PCIE:-} ]]; then
      options+=(-device "pcie-root-port,id=slot$rail,chassis=$((rail + 1))")
      place=,bus=slot$rail,aer=on
    fi
    nic_options "${node}r$rail" "$(mac_address "$node" "$rail")" "$place"
  done

  exec "${qemu[@]}" "${options[@]}" -name "$node" -m "${LAB_MEMORY:-1024}" -smp "${LAB_CPUS:-1}" \
    -serial "file:$node.console" -initrd initramfs \
    -append "${kernel_options[*]} index=${node#n} rails=$rail_count manager=${LAB_INIT:-}" \
    -virtfs local,mount_tag=host,path=/,security_model=none,multidevs=remap,readonly=on \
    -virtfs local,mount_tag=share,path=share,security_model=none
}
