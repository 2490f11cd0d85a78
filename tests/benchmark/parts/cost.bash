# shellcheck shell=bash
# What one measurement costs. The exporter's share includes its TLS handshakes, light probes and idle polling.

measurements() { cat "$LAB_DIR"/share/logs/n[12].log | grep --count 'write rxe.* Mb/s'; }
has_measured() { (($(measurements) >= $1)); }

rails=${RAILS:-8}
boot 2 "$rails"
for _ in 1 2 3 4 5; do perftest write n1 n2 0 -n 32; done >"$LAB_DIR/perftest"
their_wall=$(cut -d' ' -f2 "$LAB_DIR/perftest" | median)
their_cpu=$(cut -d' ' -f3 "$LAB_DIR/perftest" | median)

fresh_start "$(config mark=0.9 'peers=peers: n[1-2]' slot=10s 'probe=quiet_period: 0')"
eventually 120 has_measured $((4 * rails)) >/dev/null
cpu_before=$(cpu_seconds n1 n2) count_before=$(measurements)
sleep 40
cpu_after=$(cpu_seconds n1 n2) count_after=$(measurements)
our_cpu=$(calculate "($cpu_after - $cpu_before) / ($count_after - $count_before)" 3)
meeting=$(sed -n 's/.* the meeting with .* took \(.*\) s/\1/p' "$LAB_DIR"/share/logs/n[12].log | median)
our_wall=$(calculate "$meeting / $rails" 3)

echo "One measurement of 2 MiB at 100 Mb/s on Soft-RoCE, 2 nodes with $rails rails"
printf '%-22s %18s %12s %8s\n' '' 'ib_write_bw -n 32' fabricprobe ratio
printf '%-22s %16.3f s %10.3f s %8s\n' 'wall time' "$their_wall" "$our_wall" "1/$(calculate "$their_wall / $our_wall" 1)"
printf '%-22s %16.3f s %10.3f s %8s\n' 'CPU time, both ends' "$their_cpu" "$our_cpu" "1/$(calculate "$their_cpu / $our_cpu" 1)"
