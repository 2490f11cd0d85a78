#!/usr/bin/env bats
# What needs a GPU but no NIC.

setup() {
  : "${FABRICPROBE:=$BATS_TEST_DIRNAME/../../build/fabricprobe}"
  nvidia-smi --list-gpus &>/dev/null || skip 'there is no NVIDIA GPU with a working driver'
  [[ -z $(nvidia-smi --query-compute-apps=pid --format=csv,noheader) ]] || skip 'a GPU is in use'
}

memory_used() { nvidia-smi --query-gpu=memory.used --format=csv,noheader; }

@test "each GPU allocates, keeps its bytes and copies at its slot's rate, and all is released" {
  local before
  before=$(memory_used)
  run "$FABRICPROBE" gpus --format json
  echo "# $output" >&3
  [[ $output != *'built without the CUDA Toolkit'* ]] || skip 'this build has no CUDA'
  jq --exit-status 'all(.gpus[]; .pass != false and .reason != "gpu_driver")' <<<"$output"
  jq --exit-status 'any(.gpus[]; .pass)' <<<"$output" || skip 'every GPU is in MIG or exclusive mode'
  [[ -z $(nvidia-smi --query-compute-apps=pid --format=csv,noheader) && $(memory_used) == "$before" ]]
}

@test "with NVIDIA's open kernel modules, GPU memory exports as a dma-buf" {
  grep --quiet 'Open Kernel Module' /proc/driver/nvidia/version || skip 'the closed kernel modules export none'
  "$FABRICPROBE" gpus --format json | jq --exit-status 'all(.gpus[]; .exports_dma_buf != false)'
}
