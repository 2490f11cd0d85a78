#!/usr/bin/env bats
# On Soft-RoCE, in a lab of its own whose NICs report PCIe errors. It takes a quarter of an hour, because a
# finding takes five readings and clears after ten minutes.

load ../cluster/common

setup_file() {
  export LAB_DIR=$BATS_FILE_TMPDIR/lab
  LAB_PCIE=1 lab up 2 2 --owner $$ 3>&-
  on_nodes '/run/lab/physical plug'
}
teardown_file() { lab down; }

# wear NODE ARGUMENTS...: runs `physical` with each of the arguments every few seconds, while /lab/wear exists.
wear() {
  local commands
  printf -v commands '/run/lab/physical %s; ' "${@:2}"
  lab on "$1" "setsid bash -c 'while [[ -e /lab/wear ]]; do $commands sleep 3; done' </dev/null &>/dev/null &"
}

findings() { metrics | sed -n 's/^\(n.\) port_\(fault\|warning\){device="\([^"]*\)".*reason="\([a-z_]*\)".*/\1 \3 \2 \4/p' | sort; }
findings_are() { diff <(findings) <(printf '%s\n' "$@" | grep . | sort); }
all_clear() { exactly 6 'port_up.* 1$' && findings_are; }
logged() { cat "$LAB_DIR"/share/logs/*.log | grep --count --extended-regexp "(fault|warning) $1: "; }

@test "FEC counters, pause time and PCIe errors are read as a plain user, and raise and clear their findings" {
  RUN_AS=nobody start_exporters "$(config peers= probe='operations: []')"
  on_nodes 'grep -q "^CapEff:\s*0*$" "/proc/$(</run/fabricprobe.pid)/status"'
  eventually "$PATIENCE" exactly 24 'port_events_total.*event="pcie_.* 0$'
  all_clear

  touch "$LAB_DIR/share/wear"
  # Each step is so large that one in a reading is enough, however slowly the guests run.
  wear n1 'add uncorrectable_blocks 1' 'pcie rail0 nic'
  wear n2 'add corrected_bits 100000000' 'add pause_sent 120000000' 'pcie rail1 bridge'
  eventually 600 findings_are 'n1 rxe_phy fault link_errors' 'n1 rxe0 warning pcie_errors' \
    'n2 rxe_phy warning bit_errors' 'n2 rxe_phy warning pause_storm' 'n2 rxe1 warning pcie_errors' >&3
  exactly 2 'port_events_total.*event="pcie_.* [1-9][0-9]*$' >&3
  some '^n1 .*device="rxe0".*event="pcie_correctable"} [1-9]'
  some '^n2 .*device="rxe1".*event="pcie_bridge_correctable"} [1-9]'
  some '^n1 port_raw_bit_error_ratio.device="rxe_phy".* 0$'
  some '^n2 port_raw_bit_error_ratio.device="rxe_phy".* 0\.[0-9]+$' >&3

  rm "$LAB_DIR/share/wear"
  eventually 900 all_clear >&3
  (($(logged raised) == 5))
}
