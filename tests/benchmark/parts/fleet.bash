# shellcheck shell=bash
# `status HOSTS` for many nodes, a twentieth of which never answer. Eight exporters play them, under many addresses each.

# shellcheck source=tests/double/fleet.bash
source tests/double/fleet.bash
trap fleet_down EXIT

fleet_up 8
slow_port n2 mlx5_3 50 transmit
for n in {1..8}; do
  on_node "n$n" ip route add local "198.19.$((16 * n)).0/20" dev lo
  in_fleet ip route add "198.19.$((16 * n)).0/20" via "198.18.0.$n"
done
# It drops what is not for itself.
in_fleet ip route add 198.19.0.0/20 via 198.18.0.1
sleep 60

for nodes in 100 1000 10000; do
  for ((i = 0; i < nodes; i++)); do
    echo "198.19.$(((i % 20 == 0 ? 0 : 16 * (1 + i % 8)) + i / 2000)).$((1 + i / 8 % 250))"
  done >"$FLEET/hosts.txt"
  start=$EPOCHREALTIME
  in_fleet "$FABRICPROBE" status --peers-file "$FLEET/hosts.txt" >"$FLEET/screen" || true
  echo "$(calculate "$EPOCHREALTIME - $start") s, $(wc --lines <"$FLEET/screen") lines: $(head --lines=1 "$FLEET/screen")"
done
