#!/usr/bin/env bats
# The script with which users compare fabricprobe and perftest on their own NICs.

load common

# bats test_tags=slow
@test "the self-test prints both readings and the cost of a spot check, and names no host" {
  reset_exporters
  install_fabricprobe
  on_nodes 'rm -f /etc/fabricprobe/*'
  cp "$BATS_TEST_DIRNAME/../../packaging/self-test" "$LAB_DIR/share/"
  run lab on n3 env BURST_SECONDS=3 /lab/self-test n1 n2 --devices rxe1 --op read --expected-rate 100Mb/s --force
  echo "$output"
  # How close they are is the benchmark's affair.
  [[ $status -le 1 && $output != *n[12]* && $output =~ 'rxe1:1 to rxe1:1 '\ *read(\ +0\.0[0-9]+){3}\ +[-+][0-9.]+%\ +pass ]]
  [[ $output =~ 'A spot check from rxe1:1 reads '[1-9] && $output =~ 'Beside '[1-9][0-9]*' spot checks perftest keeps' ]]
}
