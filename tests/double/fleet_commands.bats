#!/usr/bin/env bats
# status, pause and resume for many nodes.

load common

from_login() { in_fleet "$FABRICPROBE" "$1" --config "$FLEET/config.yaml" "${@:2}"; }
fleet_says() { [[ $(from_login status --all | tee /dev/stderr) =~ $1 ]]; }

@test "status names each cause once, and follows the web port's TLS and passwords" {
  cd "$BATS_TEST_TMPDIR"
  for name in web other; do
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=fleet -keyout $name.key -out $name.crt 2>/dev/null
  done
  echo "ops:$(openssl passwd -6 secret)" >users
  printf 'secret\r\n' >password
  fleet_up 5 "${QUICK[@]}"
  eventually "$PATIENCE" fleet_says '^OK: 5 of 5 nodes ok$'
  for _ in 1 2 3; do
    for node in n1 n2 n3; do bump_counter $node mlx5_2 link_downed; done
  done
  for node in n1 n2 n3; do port_down $node mlx5_2; done
  eventually "$PATIENCE" fleet_says '^FAULT: 2 of 5 nodes ok, 3 with a fault.fault +(a switch of )?rail 2: port_down on [a-z ]+; on 3 nodes, n\[1-3\]. +next: check the switch'
  for node in n1 n2 n3; do port_up $node mlx5_2; done
  eventually "$PATIENCE" fleet_says '^OK: 5 of 5'

  stop_node n5
  echo "web: {tls: {cert_file: $PWD/web.crt, key_file: $PWD/web.key}, basic_auth_file: $PWD/users}" >>"$FLEET/config.yaml"
  eventually "$PATIENCE" fleet_says 'Unreachable \(mostly it wants a password'
  # Each node reloads in its own time.
  eventually "$PATIENCE" from_login status '198.18.0.[1-4]' --user ops --password-file password
  run -2 from_login status --all --user ops --password-file password --format json
  jq --exit-status '.states.ok == 4 and .unreachable == [{why: "connection refused", nodes: ["198.18.0.5"]}]' <<<"$output"
  run -2 from_login status 198.18.0.1 --user ops --password-file password --ca-file other.crt
  [[ $output == *'certificate verify failed'* ]]
}

@test "after pause --all no probe runs, and a node that does not confirm is listed" {
  fleet_up 4 "${QUICK[@]}"
  eventually "$PATIENCE" measured n1
  stop_node n4
  at n3 pause --for 1h --reason local
  run -2 from_login pause --all --for 2h --reason 'câblage'
  [[ $output == $'3 of 4 nodes are paused for 2h\nnot confirmed: 198.18.0.4: no exporter answers' ]]
  probes() { for node in n1 n2 n3; do total $node probes_total; done; }
  before=$(probes)
  restart_node n2
  sleep 3
  [[ $(probes | sed 2d) == "$(sed 2d <<<"$before")" && $(total n2 probes_total) == 0 ]]
  grep 'at 198.18.0.254 asks for a pause of 2h: câblage' "$FLEET/n1.log"
  fleet_says 'Paused \(câblage\): 3 nodes, n\[1-3\]'

  run -2 from_login pause --all --for 25h
  run -2 from_login resume 198.18.0.1,198.18.0.3
  [[ $output == *'not confirmed: 198.18.0.3: it was paused on the node itself'* ]]
  at n2 resume
  grows n1 probe_bytes_total
}
