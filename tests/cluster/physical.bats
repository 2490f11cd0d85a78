#!/usr/bin/env bats
# FEC counters and pause time, through the guest kernel's ethtool interfaces. Their findings take minutes, and
# are in tests/system/physical.bats.

load common

setup_file() { lab on n1 /run/lab/physical plug; }
teardown_file() {
  reset_exporters
  lab on n1 /run/lab/physical unplug
}

@test "a plain user reads FEC counters and pause time, and a port without them has none" {
  lab on n1 'for change in "corrected_bits 5000000001" "corrected_blocks 700" "uncorrectable_blocks 3" \
    "pause_sent 1500000" "pause_received 250000"; do /run/lab/physical add $change; done'
  reset_exporters
  RUN_AS=nobody start_exporters "$(config peers=)" n1
  eventually "$PATIENCE" exactly 3 'port_events_total.*event="fec_'
  some 'device="rxe_phy".*event="fec_corrected_bits"} 5000000001$'
  some 'device="rxe_phy".*event="fec_corrected_blocks"} 700$'
  some 'device="rxe_phy".*event="fec_uncorrectable_blocks"} 3$'
  some 'port_pause_seconds_total.device="rxe_phy".*direction="transmit"} 1.5$'
  some 'port_pause_seconds_total.device="rxe_phy".*direction="receive"} 0.25$'
  exactly 3 'port_events_total.*event="out_of_sequence"'
  run lab on n1 setpriv --reuid 65534 --regid 65534 --clear-groups fabricprobe doctor
  [[ $output == *'physical layer of rxe_phy:1: counts raw bit errors, uncorrected errors, pause time; not PCIe errors'* ]]
  [[ $output == *'physical layer of rxe0:1: no counters'* ]]
}
