#!/usr/bin/env bats
# `gpus`, with a driver whose GPU memory is host memory.

setup() {
  : "${FABRICPROBE:=$BATS_TEST_DIRNAME/../../build/fabricprobe}"
  driver=$BATS_TEST_DIRNAME/../../build/tests/libfake_driver.so
  sys=$BATS_TEST_TMPDIR/sys
  launcher=()
  [[ -e $driver ]] || skip 'the build found no CUDA Toolkit'
  ln -s "$driver" "$BATS_TEST_TMPDIR/libcuda.so.1"
  ln -s "$driver" "$BATS_TEST_TMPDIR/libnvidia-ml.so.1"
  export FAKE_GPU=$BATS_TEST_TMPDIR/orders LD_LIBRARY_PATH=$BATS_TEST_TMPDIR
}

# gpus BEHAVIOUR STATUS TEXT
gpus() {
  echo "$1" >"$FAKE_GPU"
  run "${launcher[@]}" "$FABRICPROBE" gpus
  echo "$output"
  [[ $status == "$2" && $output == *"$3"* ]]
}

# with_sysfs [UNSHARE_FLAG...]: from now on, `gpus` sees $sys as /sys.
with_sysfs() {
  mkdir -p "$sys"
  # shellcheck disable=SC2016 # for the inner shell
  launcher=(unshare --map-root-user --mount "$@" sh -c 'mount --bind "$0" /sys && exec "$@"' "$sys")
  "${launcher[@]}" true || skip 'this user may not make namespaces'
}

# pcie_link FOLDER SPEED WIDTH [TRAINED_SPEED TRAINED_WIDTH]
pcie_link() {
  mkdir -p "$1"
  echo "$2 GT/s PCIe" >"$1/max_link_speed"
  echo "$3" >"$1/max_link_width"
  echo "${4:-$2} GT/s PCIe" >"$1/current_link_speed"
  echo "${5:-$3}" >"$1/current_link_width"
}

# behind_switch SPEED WIDTH [TRAINED_SPEED TRAINED_WIDTH]: a GPU of 32 GT/s x16, under a switch in such a slot.
behind_switch() {
  local root=$sys/devices/pci0000:18/0000:18:01.0
  local switch=$root/0000:19:00.0
  pcie_link "$root" "$@"
  pcie_link "$switch" 32.0 16 "${3:-$1}" "${4:-$2}"
  pcie_link "$switch/0000:1a:00.0" 32.0 16
  pcie_link "$switch/0000:1a:00.0/0000:1b:00.0" 32.0 16
  mkdir -p "$sys/bus/pci/devices"
  ln -sf "../../../${switch#"$sys/"}/0000:1a:00.0/0000:1b:00.0" "$sys/bus/pci/devices/"
}

# registers BEHAVIOUR REGISTRATION: what a helper uses on the verbs double.
registers() {
  echo "$1" >"$FAKE_GPU"
  jq --null-input --compact-output '{call: "open", gpu: "GPU0", port: {device: "mlx5_0", number: 1}, buffer: {},
    options: {spec: {path: {flow_labels: [1]}, transfer: {memory: "cuda", message_bytes: 4096, messages: 1, queue_depth: 1,
      warm_up_messages: 1, expected_time: 1e6, deadline: 1e9, ack_timeout: 1e8}}}}' >"$BATS_TEST_TMPDIR/request"
  [[ -d $BATS_TEST_TMPDIR/n1 ]] || "$BATS_TEST_DIRNAME/../double/models.bash" "$BATS_TEST_TMPDIR" plain
  mkdir -p "$BATS_TEST_TMPDIR/records"
  : >"$BATS_TEST_TMPDIR/records/n1"
  run env DOUBLE_NODE="$BATS_TEST_TMPDIR/n1" LD_PRELOAD="$driver ${driver%/*}/libverbs_double.so" "$FABRICPROBE" gpu-helper <"$BATS_TEST_TMPDIR/request"
  echo "$output"
  [[ $status == 0 && $(jq --raw-output .value.report.registration <<<"$output") == "$2" ]]
}

@test "a healthy GPU passes, and a slow slot or changed bytes fail" {
  gpus '' 0 pass
  gpus slow-slot 1 gpu_slot
  gpus garble 1 corrupt
  gpus crash 2 crashed
}

@test "a GPU that is in use, in exclusive mode or in MIG mode gets no context" {
  gpus in-use 2 'is in use'
  gpus hidden-user 2 'cannot be seen'
  gpus exclusive 2 'compute mode'
  gpus mig 2 'MIG mode'
  [[ ! -e $FAKE_GPU.contexts ]]
}

@test "a lost GPU fails by name, and those after it are still tested" {
  gpus 'three handle=15' 1 'gpu_driver: GPU1 has fallen off the bus'
  gpus 'three handle=999' 1 'state of GPU1 (error 999)'
  gpus 'three pci=15' 1 'GPU1 has fallen off the bus'
  gpus 'three memory=16' 1 'GPU 0000:2b:00.0 needs a reset'
  gpus 'three memory=15' 1 'GPU 0000:2b:00.0 has fallen off the bus'
  run "$FABRICPROBE" gpus --format json
  [[ $(jq --compact-output '[.gpus[] | [.gpu, .pass]]' <<<"$output") == \
    '[["0000:1b:00.0",true],["0000:2b:00.0",false],["0000:3b:00.0",true]]' ]]
}

@test "a GPU that this user may not open is not lost" {
  gpus 'three handle=4' 2 'gpu_unsupported: this user may not'
}

@test "an error of NVML is the driver's, and gets no context" {
  local call
  for call in uuid mig mode processes memory; do gpus "$call=999" 2 'gpu_driver: NVML cannot read'; done
  gpus processes=3 2 'gpu_unsupported: the driver does not tell the processes'
  gpus count=999 2 'cannot count the GPUs'
  [[ ! -e $FAKE_GPU.contexts ]]
}

@test "a GPU without MIG or memory of its own passes, and one with too many processes to list is in use" {
  gpus 'mig=3 memory=3' 0 pass
  gpus processes=7 2 'gpu_busy: GPU 0000:1b:00.0 is in use'
}

@test "a narrow uplink sets the expected rate, and one that trained down is a slow slot" {
  with_sysfs
  behind_switch 2.5 1
  gpus 'gen5-x16 one-lane' 0 '2.5 GT/s x1 '
  gpus 'gen5-x16 slow-slot' 1 gpu_slot
  behind_switch 32.0 16 2.5 1
  gpus 'gen5-x16 one-lane' 1 gpu_slot
}

@test "the made-up uplink of a virtual switch does not lower the expected rate" {
  with_sysfs
  behind_switch 2.5 1
  echo gen5-x16 >"$FAKE_GPU"
  run "${launcher[@]}" "$FABRICPROBE" gpus
  [[ $output == *'32 GT/s x16'* ]]
}

@test "on a Grace host, kept pages are no user, and a listed process is" {
  [[ $(readlink /proc/self/ns/pid) == 'pid:[4026531836]' ]] || skip "this is not the host's PID namespace"
  gpus 'grace kept-pages' 0 pass
  gpus 'grace kept-pages in-use' 2 'is in use'
}

@test "in a container on Grace, cached pages are no user, and memory beyond them is" {
  with_sysfs --pid --fork --mount-proc
  gpus 'grace kept-pages' 2 "host's PID namespace"
  mkdir -p "$sys/devices/system/node/node2"
  printf 'Node 2 %-14s %8d kB\n' MemUsed: 2098176 FilePages: 1572864 KReclaimable: 524288 >"$sys/devices/system/node/node2/meminfo"
  gpus 'grace kept-pages hidden-user' 2 'cannot be seen'
  [[ ! -e $FAKE_GPU.contexts ]]
  gpus 'grace kept-pages' 0 pass
}

@test "memory registers through Data Direct where all have it, else through dma-buf, else through peermem" {
  ln -s "$driver" "$BATS_TEST_TMPDIR/libmlx5.so.1"
  registers data-direct data_direct
  registers '' dma_buf
  registers 'data-direct other-vendor' dma_buf
  registers 'data-direct old-cuda' dma_buf
  registers 'data-direct refuse-data-direct' dma_buf
  registers 'data-direct refuse-data-direct refuse-dma-buf' peermem
}

@test "a libmlx5 without Data Direct leaves dma-buf working" {
  # Any library that lacks the calls will do.
  ln -s "${driver%/*}/libverbs_double.so" "$BATS_TEST_TMPDIR/libmlx5.so.1"
  registers data-direct dma_buf
}
