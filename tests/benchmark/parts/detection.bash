# shellcheck shell=bash
# How soon links are measured and faults are named, with the default slot of 5 s.

within() { seconds eventually "$@"; }

boot 4 2
start_exporters 'peers: n[1-4]
key_file: /etc/fabricprobe/key
ports: {expected_rate: 100Mb/s}
probe: {max_duty: 0.6}'
echo "Detection on Soft-RoCE, 4 nodes with 2 rails at 100 Mb/s"
echo "all 24 links pass after $(within 120 links_pass 24) s"

# fault NAME NODE DEVICE COMMAND...
fault() {
  truncate --size=0 "$LAB_DIR"/share/logs/*.log
  "${@:4}"
  local named cleared
  named=$(within 600 some "$2 port_fault\{device=\"$3\"")
  lab repair
  lab on "$2" "tc qdisc del dev rail${3#rxe} root 2>/dev/null || true"
  cleared=$(within 600 none ' port_fault')
  printf '%-22s named after %6.1f s, cleared after %5.1f s, accused: %s\n' "$1" "$named" "$cleared" "$(accused)"
}

fault '75% speed' n2 rxe0 lab rate n2 0 75mbit
fault '2% loss' n3 rxe1 lab on n3 tc qdisc add dev rail1 root netem loss 2%
fault 'large frames dropped' n4 rxe0 lab drop-large n4 0
fault 'cable pulled' n1 rxe1 lab pull-cable n1 1
fault '0.1% loss' n2 rxe1 lab on n2 tc qdisc add dev rail1 root netem loss 0.1%

lab port-down n3 0
echo "a port that goes down shows after $(within 20 some 'n3 port_up\{device="rxe0".* 0$') s"
lab down

boot 6 1
lab rate-all 40mbit
lab split 0 20mbit n4 n5 n6
start_exporters "$(config mark=0.9 'peers=peers: n[1-6]' slot=5s 'ports=expected_rate: 40Mb/s')"
echo "6 nodes at 40 Mb/s, with 20 Mb/s between two switches: blamed on the switch after" \
  "$(within 600 some 'link_fault.*blame="switch"') s, accused: $(accused)"
