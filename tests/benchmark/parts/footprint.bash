# shellcheck shell=bash
# What the exporter costs at 400 Gb/s, on the verbs double, and how its scrapes fare. It needs no lab.

# shellcheck source=tests/double/fleet.bash
source tests/double/fleet.bash
work=$(mktemp -d)
trap 'fleet_down; rm -rf "$work"' EXIT

# cpu_of PID: seconds so far, with those of threads that have ended.
cpu_of() { awk -v tick="$(getconf CLK_TCK)" '{print ($14 + $15) / tick}' "/proc/$1/stat"; }
cpu_of_n1() { cpu_of "$(<"$FLEET/n1.pid")"; }

# scrapes COUNT URL CURL_ARGUMENT...: prints the seconds of each.
scrapes() {
  { in_fleet curl --disable --silent --fail --noproxy '*' --write-out '%{stderr}%{time_total}\n' "${@:3}" "$2#[1-$1]" >/dev/null; } 2>&1
}

# scrape_cost PID URL: prints the series, and the CPU microseconds for each.
scrape_cost() {
  local series before
  series=$(in_fleet curl --disable --silent --noproxy '*' "$2" | grep --count --invert-match '^#')
  before=$(cpu_of "$1")
  scrapes 1000 "$2" >/dev/null
  echo "$series $(calculate "($(cpu_of "$1") - $before) * 1e6 / 1000 / $series")"
}

p99() { scrapes 1000 http://198.18.0.1:18520/metrics --rate 50/s | sort --general-numeric-sort | awk 'NR == 990 {printf "%.1f", $1 * 1000}'; }

echo "Real exporters on the verbs double, each with 8 rails at 400 Gb/s"
fleet_make 2
# Counting takes CPU time, so the other node does it.
commands=$FLEET/n2/double/firmware_commands
: >"$commands"
fleet_start
eventually 120 passing n1 8 >/dev/null
before=$(cpu_of_n1)
truncate --size=0 "$FLEET/dry" "$commands"
sleep 120
echo "default settings, over 120 s: $(calculate "($(cpu_of_n1) - $before) / 120 * 100")% of a core;" \
  "the send queue ran dry in $(grep --count --invert-match '^0' "$FLEET/dry") of $(wc --lines <"$FLEET/dry") transfers"
echo "calls and reads that are firmware commands on mlx5: $(($(wc --bytes <"$commands") / 120)) a second"

(cd "$work" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download prometheus-node-exporter && dpkg-deb --extract ./*.deb .)
in_fleet sh -c 'echo $$ >"$0" && exec "$@"' "$work/pid" "$work/usr/bin/prometheus-node-exporter" --path.sysfs="$FLEET/n1/sys" \
  --collector.disable-defaults --collector.infiniband --web.disable-exporter-metrics --web.listen-address=127.0.0.1:9100 2>/dev/null &
eventually 30 in_fleet curl --silent --noproxy '*' http://127.0.0.1:9100/ >/dev/null
read -r their_series theirs < <(scrape_cost "$(<"$work/pid")" http://127.0.0.1:9100/metrics)
kill "$(<"$work/pid")"
read -r our_series ours < <(scrape_cost "$(<"$FLEET/n1.pid")" http://198.18.0.1:18520/metrics)
echo "scrape CPU for each series: $ours us of $our_series; node_exporter's infiniband collector $theirs us of $their_series:" \
  "1/$(calculate "$theirs / $ours" 1)"
fleet_down

# 63 peers give the largest scrape, since beyond them only a few links have series. So many share
# the cores that their readings mean little.
fleet_up 64 'schedule: {slot: 1s}' 'probe: {duration: 2ms, pass_ratio: 0.1, quiet_period: 1s}'
eventually 400 passing n1 504 >/dev/null
# The peers would be other machines, so they get a core to themselves.
for pid_file in "$FLEET"/n*.pid; do taskset --all-tasks --cpu-list --pid 0 "$(<"$pid_file")"; done >/dev/null
for pid in "$(<"$FLEET/n1.pid")" $BASHPID; do taskset --all-tasks --cpu-list --pid 1 "$pid"; done >/dev/null
echo "with 63 peers and $(ask_node n1 /metrics | grep --count --invert-match '^#') series, a meeting each second:"
echo "  scrape p99 $(p99) ms"
in_fleet bash -c 'for _ in 1 2 3; do (for _ in {1..200}; do exec {fd}<>/dev/tcp/198.18.0.1/18520; printf "GET /metrics" >&$fd; done; sleep 8); done' &
echo "  scrape p99 beside 200 stalled clients $(p99) ms"
wait $!
echo "  resident $(calculate "$(resident n1) / 1024" 1) MiB, at most $(calculate "$(resident n1 VmHWM) / 1024" 1) MiB"
