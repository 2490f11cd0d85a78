#!/usr/bin/env bats
# `gpus`, with a driver whose GPU memory is host memory.

setup() {
  : "${FABRICPROBE:=$BATS_TEST_DIRNAME/../../build/fabricprobe}"
  local driver=$BATS_TEST_DIRNAME/../../build/tests/libfake_driver.so
  [[ -e $driver ]] || skip 'the build found no CUDA Toolkit'
  ln -s "$driver" "$BATS_TEST_TMPDIR/libcuda.so.1"
  ln -s "$driver" "$BATS_TEST_TMPDIR/libnvidia-ml.so.1"
  export FAKE_GPU=$BATS_TEST_TMPDIR/orders LD_LIBRARY_PATH=$BATS_TEST_TMPDIR
}

# gpus BEHAVIOUR STATUS TEXT
gpus() {
  echo "$1" >"$FAKE_GPU"
  run "$FABRICPROBE" gpus
  echo "$output"
  [[ $status == "$2" && $output == *"$3"* ]]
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
