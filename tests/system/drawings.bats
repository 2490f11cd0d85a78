#!/usr/bin/env bats
# The dashboards at 1,440 px, drawn by Grafana's own packages from a real Prometheus's answers on made-up nodes.
# PICTURES names a folder in which to keep the pictures.
# shellcheck disable=SC2154  # stack.bash sets $dashboards

unset LAB_DIR
load ../dashboards/made_up_fleet
load ../browser/chromium

PREFIX=hall2-row14-hgx-b200-gpu

setup_file() {
  "$BATS_TEST_DIRNAME/../../scripts/install-deps" browser lab
  cd "$BATS_TEST_DIRNAME/../dashboards/drawing" || return
  [[ -d node_modules ]] || npm ci --silent
  node_modules/.bin/esbuild page.jsx --bundle --jsx=automatic --define:global=window --loader:.ttf=empty --log-level=error \
    --outdir="$BATS_FILE_TMPDIR"
}

teardown() { stop_servers "$BATS_TEST_TMPDIR"; }

# draw NAME NODE PICTURE: leaves what can be seen of each panel in $seen.
draw() {
  local page=$BATS_FILE_TMPDIR/$1.html range=$((SECONDS + 30)) height
  {
    echo '<meta charset=utf-8><link rel=stylesheet href=page.css><style>html {overflow: hidden !important}</style><main></main><script>'
    queries_of "$1" "$2" $range 30 | node "$BATS_TEST_DIRNAME/../dashboards/drawing/ask.js" "$PROMETHEUS" $range
    echo '</script><script src=page.js></script>'
  } >"$page"
  height=$(jq '[.panels[].gridPos | .y + .h] | max * 38 + 110' "$dashboards/grafana/dashboards/$1.json")
  seen=$(browse "--window-size=1440,$height" --virtual-time-budget=10000 --dump-dom "--screenshot=${PICTURES:-$BATS_TEST_TMPDIR}/$1-$3.png" \
    "file://$page" | sed -n 's/.*<body[^>]* data-seen="\([^"]*\)".*/\1/p' | base64 --decode)
  [[ $seen ]]
}

# The first table has the worst node's whole name.
all_are_legible() {
  local worst name result=0
  printf -v worst '%s%04d' "$PREFIX" $(($1 - 1))
  for name in fleet matrix node job; do
    draw $name "$worst" "$1"
    jq --exit-status 'map(select(.hidesColumns).title) | debug == []' <<<"$seen" || result=1
    [[ $name == node ]] || jq --exit-status --arg worst "$worst" 'map(select(.cells != []))[0].cells | debug | any(. == $worst)' <<<"$seen" || result=1
  done
  return $result
}

@test "with 64 nodes, no column and no worst node is hidden" {
  watch_made_up_fleet "$BATS_TEST_TMPDIR" 64 5s "$PREFIX"
  sleep 35
  all_are_legible 64
}

@test "nor with 1,000" {
  watch_made_up_fleet "$BATS_TEST_TMPDIR" 1000 20s "$PREFIX"
  sleep 35
  all_are_legible 1000
}

@test "nothing is green without the rules" {
  RULES=none watch_made_up_fleet "$BATS_TEST_TMPDIR" 8 2s
  # The post-mortem and a node's own dashboard need no rules.
  for name in fleet matrix; do
    draw $name gpu0000 without-rules
    jq --exit-status 'map(select(.green).title) | debug == []' <<<"$seen"
  done
}
