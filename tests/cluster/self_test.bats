#!/usr/bin/env bats
# The script with which users compare fabricprobe and perftest on their own NICs.

load common

@test "the self-test prints both readings, and names no host" {
  reset_exporters
  install_fabricprobe
  on_nodes 'rm -f /etc/fabricprobe/*'
  cp "$BATS_TEST_DIRNAME/../../packaging/self-test" "$LAB_DIR/share/"
  run lab on n3 /lab/self-test n1 n2 --devices rxe1 --op read --expected-rate 100Mb/s --force
  echo "$output"
  # How close they are is the benchmark's affair.
  [[ $status -le 1 && $output != *n[12]* && $output =~ 'rxe1:1 to rxe1:1 '\ *read(\ +0\.0[0-9]+){3}\ +[-+][0-9.]+%\ +pass ]]
}
