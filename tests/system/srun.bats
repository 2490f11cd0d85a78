#!/usr/bin/env bats
# On Soft-RoCE, in a lab of its own.

load ../cluster/common

setup_file() {
  export LAB_DIR=$BATS_FILE_TMPDIR/lab
  lab up 4 2 --owner $$ 3>&-
  lab rate-all 100mbit
}
teardown_file() { lab down; }

@test "check --srun measures every link beside running exporters, ten times out of ten" {
  fresh_start "$(config slot=5s probe='quiet_period: 30s')"
  eventually "$PATIENCE" links_pass 24
  install_srun
  for _ in {1..10}; do
    lab on n1 'PATH=/lab:$PATH SLURM_JOB_NODELIST="n[1-4]" fabricprobe check --srun --op write --format json' |
      jq --compact-output --exit-status '.summary | select(.passed == 24 and .exit_code == 0)' >&3
    # Some runs follow the last at once, and some meet exporters that have begun to measure again.
    ((SRANDOM % 3)) || grows_by 1 probe_bytes_total
  done
  [[ -z $(accused) ]]
}
