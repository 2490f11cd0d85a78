# shellcheck shell=bash
# All files here share one lab of four nodes on two rails, since booting takes a while.

setup_suite() {
  export LAB_DIR=$BATS_SUITE_TMPDIR/lab
  "$(dirname "${BASH_SOURCE[0]}")/../lab/lab" up 4 2 --owner $$ 3>&-
  "$(dirname "${BASH_SOURCE[0]}")/../lab/lab" rate-all 100mbit
}

teardown_suite() { "$(dirname "${BASH_SOURCE[0]}")/../lab/lab" down; }
