# shellcheck shell=bash
# `check` at 400 Gb/s, on the verbs double. It needs no lab. FABRICPROBE can name an earlier release.

# shellcheck source=tests/double/fleet.bash
source tests/double/fleet.bash
trap fleet_down EXIT

echo "check of 16 exporters on the verbs double, each with 8 rails at 400 Gb/s; the median of 3"
fleet_up 16 'probe: {quiet_period: 1s}'
sleep 3
check_time() { for _ in 1 2 3; do seconds in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" "$@" && echo; done | median; }
echo "--op write: $(check_time --op write) s"
echo "--op write --cover: $(check_time --op write --cover) s"
