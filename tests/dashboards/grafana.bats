#!/usr/bin/env bats
# What can be known of the dashboards without Grafana. tests/cluster/alerts.bats runs their queries.

bats_require_minimum_version 1.5.0

setup() { cd "$BATS_TEST_DIRNAME/../../dashboards/grafana" || return; }

@test "the committed dashboards are what the generator writes" {
  ./generate "$BATS_TEST_TMPDIR"
  diff --recursive dashboards "$BATS_TEST_TMPDIR"
}

@test "they fit Grafana's schema, with allowed panels and units only, and mistakes do not" {
  # One run for both, since the compiler is slow to start.
  local name mistakes=(
    '.panels[0].type = "piechart"'
    '.panels[0].fieldConfig.defaults.unit = "percent_unit"'
    '.panels[0].options.colourMode = "value"'
    '.panels[0].options.graphMode = "sparkline"'
    '.panels[7].transformations[0].id = "filterByName"'
    '.templating.list[0].type = "source"'
  )
  for name in "${!mistakes[@]}"; do jq "${mistakes[name]}" dashboards/fleet.json >"$BATS_TEST_TMPDIR/mistake$name"; done
  run ! "$BATS_TEST_DIRNAME/schema/check" dashboards/*.json "$BATS_TEST_TMPDIR"/mistake*
  diff <(sed -n 's|^[^ ]*/\([^/]*\)\.ts(.*|\1|p' <<<"$output" | sort --unique) <(printf 'mistake%s\n' "${!mistakes[@]}")
}

@test "every variable that is used is defined, and every link leads to a dashboard" {
  jq --exit-status --slurp 'map(.uid) as $uids | map(
      ([.. | strings | scan("\\$\\{?([a-z][a-z_]*)")[]] - [.templating.list[].name])
      + ([.. | .url? | strings | scan("^/d/([a-z-]+)")[]] - $uids)
    ) | add | debug == []' dashboards/*.json
}

@test "the fleet dashboard's graphs read only series whose number does not grow with the fleet" {
  jq --exit-status '[.panels[].targets[] | select(.range).expr | select(test("^(job|rail):[a-z_:]+{[^}]*}$") | not)]
    | debug == []' dashboards/fleet.json
}
