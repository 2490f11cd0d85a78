# shellcheck shell=bash
# What a job loses to the exporter, with the default quiet period.

job() { perftest write n1 n2 0 -n 7500 | cut -d' ' -f1; }

boot 3 1
alone=$(job)
start_exporters 'peers: n[1-3]
key_file: /etc/fabricprobe/key
ports: {expected_rate: 100Mb/s}
probe: {max_duty: 0.6}'
eventually 120 links_pass 6 >/dev/null
light=$(total 'n1 probes_total')
beside=$(job)
echo "A 40 s ib_write_bw job at 100 Mb/s on Soft-RoCE"
printf 'alone %.2f Mb/s, beside the exporter %.2f Mb/s: it keeps %s%%\n' "$alone" "$beside" "$(calculate "$beside / $alone * 100")"
echo "light probes from its port meanwhile: $(($(total 'n1 probes_total') - light)); faults raised: $(raised | jq length)"
echo "timed transfers resume after $(seconds grows_by 1 'n1 probe_bytes_total') s"
