#!/usr/bin/env bats
# The GPU path over real verbs, with a driver whose GPU memory is host memory.

load common

driver=$BATS_TEST_DIRNAME/../../build/tests/libfake_driver.so

with_gpus() {
  config slot=2s 'ports=select: rxe0, expected_rate: 100Mb/s, gpu: GPU0' 'probe=quiet_period: 1s, memory: [host, cuda]' "$@"
}

setup_file() {
  [[ -e $driver ]] || return 0
  cp "$driver" "$LAB_DIR/share/driver.so"
  on_nodes 'for name in libcuda libnvidia-ml; do cp /lab/driver.so /usr/lib/$name.so.1; done'
}

setup() {
  [[ -e $driver ]] || skip 'the build found no CUDA Toolkit'
  reset_exporters
  on_nodes 'rm -f /run/fake-gpu*'
}

behave() { lab on "$1" "echo ${*:2} >/run/fake-gpu"; }

# bats test_tags=slow
@test "GPU memory passes; when only it fails, the GPU's path or slot is blamed and not the cable" {
  fresh_start "$(with_gpus 'peers=peers: n[1-3]' slot=1s)" n1 n2 n3
  eventually "$PATIENCE" exactly 6 'link_pass.*memory="cuda".* 1$'
  exactly 3 'gpu_info.*gpu="0000:1b:00.0",distance="declared",registration="peermem"'
  lab on n1 '! grep -q libcuda /proc/$(pgrep -x fabricprobe)/maps'

  behave n2 garble
  eventually $((2 * PATIENCE)) some 'n2 port_fault.*reason="gpu_path",direction="receive"'
  exactly 6 'link_pass.*memory="host".* 1$'
  behave n2 garble slow-slot
  eventually "$PATIENCE" some 'n2 port_fault.*reason="gpu_slot"'
  [[ $(accused) == n2/rxe0 ]]
}

# bats test_tags=slow
@test "no driver, refused registrations, an exclusive mode and a crash are skips, and host memory goes on" {
  lab on n1 'mv /usr/lib/libcuda.so.1 /run/'
  behave n2 unpinnable
  behave n3 exclusive
  behave n4 crash
  fresh_start "$(with_gpus slot=1s)"
  eventually "$PATIENCE" exactly 4 ' gpu_not_probed'
  lab on n1 'mv /run/libcuda.so.1 /usr/lib/'
  api n1 /api/v1/status | grep 'install the NVIDIA driver'
  api n2 /api/v1/status | grep 'dma-buf: .*; peermem: .*load nvidia-peermem'
  some 'n3 gpu_not_probed.*"gpu_busy"'
  lab on n3 '! test -e /run/fake-gpu.contexts'
  some 'n4 gpu_not_probed.*"gpu_driver"'
  eventually "$PATIENCE" exactly 12 'link_pass.*memory="host".* 1$'
  none 'link_pass.*memory="cuda"'
  [[ $(raised) == '[]' ]]
}

# bats test_tags=slow
@test "a driver that hangs is killed, and the exporter goes on" {
  behave n2 hang
  fresh_start "$(with_gpus 'peers=peers: n[1-2]')" n1 n2
  eventually "$PATIENCE" some 'n2 gpu_not_probed.*"gpu_driver"'
  eventually "$PATIENCE" lab on n2 '! pgrep fabricprobe-gpu'
  grows_by 1 'n2 probe_bytes_total'
}

# bats test_tags=slow
@test "check measures each operation in both memories, with an affinity file, and leaves no helper" {
  lab on n1 'rm -f /etc/fabricprobe/*; printf "GPU0 GPU0\nrxe0 rxe1\n" >/run/affinity'
  lab on n1 fabricprobe check n1 n2 --ssh --force --devices rxe1 --expected-rate 100Mb/s --memory host,cuda \
    --gpu-affinity-file /run/affinity --format json | jq --exit-status '[.links[] | select(.pass and .memory == "cuda")] | length == 6'
  on_nodes '! pgrep fabricprobe' n1 n2
}
