#!/usr/bin/env bats
# A fault between two switches. Each needs three nodes, so this file has a lab of its own.

load common

setup_file() {
  reset_exporters
  export LAB_DIR=$BATS_FILE_TMPDIR/lab
  lab up 6 1 --owner $$ 3>&-
  lab rate-all 40mbit
}

teardown_file() { lab down; }

@test "a slow link between two switches is blamed on the switch, and on no port" {
  lab split 0 20mbit n4 n5 n6
  start_exporters "$(config 'peers=peers: n[1-6]' slot=5s 'ports=expected_rate: 40Mb/s')"
  eventually $((2 * PATIENCE)) some 'link_fault.*blame="switch"'
  none 'n[123] link_fault.*peer="n[123]"|n[456] link_fault.*peer="n[456]"'
  [[ -z $(accused) ]]
}
