# shellcheck shell=bash
# The exporter's readings beside those of a long perftest run, from n1 to n2.

readings() { sed -n "s/.* scheduled $1 rxe0:1 to n2 .* \([0-9.]*\) Mb\/s.*/\1/p" "$LAB_DIR/share/logs/n1.log"; }
has_readings() { (($(readings send | wc -l) >= 7 && $(readings write | wc -l) >= 7)); }

boot 2 1
echo "Reading in Mb/s on Soft-RoCE: perftest for about 4 s, and the median of 7 probes"
printf '%-10s %-6s %9s %12s %11s\n' link op perftest fabricprobe difference
for rate in ${RATES:-20 50 100 off}; do
  if [[ $rate == off ]]; then
    lab rate-all off
    link=unshaped expected=100 messages=2000 slot=500ms
  else
    lab rate-all "${rate}mbit"
    link="$rate Mb/s" expected=$rate messages=$((rate * 8)) slot=$((400 + 80000 / rate))ms
  fi
  fresh_start "$(config mark=0.9 'peers=peers: n[1-2]' "slot=$slot" "ports=expected_rate: ${expected}Mb/s" \
    'probe=quiet_period: 0, operations: [write, read, send]')"
  eventually 300 has_readings >/dev/null
  stop_exporters
  for operation in write read send; do
    read -r theirs _ < <(perftest "$operation" n1 n2 0 -n "$messages")
    ours=$(readings "$operation" | median)
    printf '%-10s %-6s %9.2f %12.2f %+10.1f%%\n' "$link" "$operation" "$theirs" "$ours" "$(calculate "($ours / $theirs - 1) * 100")"
  done
done
