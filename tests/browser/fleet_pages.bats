#!/usr/bin/env bats
# A node's page and the report of `check`, from real exporters on the verbs double.

load ../double/common
load chromium

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "both pages name a peer's fault in each direction, a cable and a host that is away" {
  fleet_make 6 "${QUICK[@]}"
  echo "neighbors_file: $FLEET/node/neighbors.json" >>"$FLEET/config.yaml"
  jq --null-input '{switch: "leaf<b>", switch_id: "0x1", saturated: false} as $leaf | {
    format: 1, timestamp_seconds: (now + 600), troubles: [],
    cables: [$leaf + {device: "mlx5_0:1", switch_port: "1", current: true}],
    uplinks: [{device: "mlx5_0:1", near: ($leaf + {switch_port: "33"}), far: ($leaf + {switch: "spine2", switch_id: "0x2", switch_port: "5"}),
               far_model: 1, lanes: 0, lane_gigabits: 100, current: true}]}' >"$FLEET/n1/neighbors.json"
  bump_counter n4 mlx5_1 symbol_error 4000
  fleet_start
  stop_node n6
  slow_port n2 mlx5_3 50 transmit
  slow_port n3 mlx5_5 50 receive
  page_has_all() {
    ask_node n1 / >page.html
    for text in 'fails on transmit' 'fails on receive' port_down '>away<'; do grep --quiet "$text" page.html || return; done
  }
  eventually "$PATIENCE" page_has_all
  run -0 evaluate page.html "return document.body.innerText + [...document.querySelectorAll('.peer a')].map(a => a.getAttribute('href'))"
  [[ $output == *'n2: mlx5_3:1 fails on transmit'* && $output == *'n3: mlx5_5:1 fails on receive'* && $output == *': away as of'* ]]
  [[ $output == *'the cable from leaf<b> port 33 to spine2 port 5: port_down'* && $output == *'//198.18.0.2:18520/'* ]]

  run -1 check_fleet --op write --output report.html --output report.json
  jq --exit-status '.summary.unmeasured == 80 and (.ports | length) == 40' report.json
  run -0 evaluate report.html "return document.body.innerText + tipText(0, 5)"
  for text in 'n2 mlx5_3:1 slow on transmit' 'n3 mlx5_5:1 slow on receive' 'the cable from leaf<b> port 33' 'Unreachable hosts' \
    'n4 mlx5_1:1 has counted 4000 symbol_errors' 'passes at 90% of the expected rate' 'fabricprobe check --config' 'unmeasured peer_away'; do
    grep --quiet --fixed-strings "$text" <<<"$output" || { echo "no '$text' in $output" && false; }
  done
}
