#!/usr/bin/env bats
# InfiniBand at 400 Gb/s, as far as the verbs double can show it.

load fleet
bats_require_minimum_version 1.5.0

teardown() {
  [[ ${BATS_TEST_COMPLETED:-} ]] || tail --lines=20 "$FLEET"/*.log
  fleet_down
}

@test "eight rails pass, and check names the one slow port" {
  SLOW=n2/mlx5_3 fleet_up 4 'schedule: {slot: 1s}' 'probe: {max_duty: 1, quiet_period: 1s, operations: [write]}'
  eventually 90 passing n1 24
  faulty() { ask_node n2 /metrics | grep 'port_fault{device="mlx5_3".*reason="slow",direction="transmit"'; }
  eventually 90 faulty
  run -1 in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" --op write --devices =mlx5_2,mlx5_3 --format json
  jq --exit-status '[.suspects[] | [.node, .device, .direction]] == [["n2", "mlx5_3", "transmit"]]' <<<"$output"

  run -1 in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" --op write --cover --format json
  jq --exit-status '[.suspects[] | [.node, .device, .direction]] == [["n2", "mlx5_3", "transmit"]]' <<<"$output"
  jq --exit-status '[.links[] | select(.pass) | [.node, .device]] | unique | length == 31' <<<"$output"
  jq --exit-status '[.links[] | select(.pass) | [.peer, .peer_device]] | unique | length == 32' <<<"$output"
}

@test "--cover does not overlook a dead port of the odd host, or of both hosts of a pair" {
  fleet_make 5
  for port in n1/mlx5_1 n2/mlx5_1 n5/mlx5_2; do port_down "${port%/*}" "${port#*/}"; done
  run in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" --launcher "$(fleet_launcher)" --force --latency --cover --format json
  ((status != 0))
  jq --exit-status '[.links[] | select(.pass != true) | "\(.node)/\(.device)"] | debug | ["n1/mlx5_1", "n2/mlx5_1", "n5/mlx5_2"] - . == []' <<<"$output"
}

@test "a known cable that no probe can take makes --cover incomplete" {
  fleet_make 2
  run -0 in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" --launcher "$(fleet_launcher)" --force --op write --cover --pass-ratio 0.1
  [[ $output == *'no cable between switches is known'* ]]
  printf '%s\n' node,device,switch,switch_port,device_address,switch_address leaf1,swp1,spine1,swp2,198.19.0.0,198.19.0.1 >"$FLEET/cables.csv"
  echo 'cabling_file: cables.csv' >>"$FLEET/config.yaml"
  run -2 in_fleet "$FABRICPROBE" check --config "$FLEET/config.yaml" --launcher "$(fleet_launcher)" --force --op write --cover --pass-ratio 0.1
  [[ $output == *'covered 0 of the 2 directions'* && $output == *'from leaf1 port swp1 to spine1 port swp2'* ]]
}
