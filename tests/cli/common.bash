# shellcheck shell=bash
# What the tests of the command line share. They need no RDMA, and talk to nothing but loopback.

bats_require_minimum_version 1.5.0

setup() {
  FABRICPROBE=$(realpath "${FABRICPROBE:-$BATS_TEST_DIRNAME/../../build/fabricprobe}")
  cd "$BATS_TEST_TMPDIR" || return
  mkdir sys
  web_port=$(free_port)
  control_port=$(free_port)
  url=http://127.0.0.1:$web_port
  configure 'log_level: info'
}

teardown() {
  [[ -z ${server:-} ]] || stop_server KILL || true
  [[ ! -f log ]] || cat log
}

# Always with a configuration, so that the machine's own is never read.
fabricprobe() { "$FABRICPROBE" "$1" --config config.yaml "${@:2}"; }

# Each argument is a line, and comes first in the file.
configure() {
  printf '%s\n' "$@" 'sysfs_root: sys' "control: {port: $control_port, interfaces: lo}" >config.new
  mv config.new config.yaml
}

# Below the range from which the kernel gives ports to clients.
free_port() {
  local port
  while port=$((20000 + SRANDOM % 12000)); do
    grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6 || break
  done
  echo "$port"
}

# add_nic NAME PCI_ADDRESS RATE
add_nic() {
  local function=$PWD/sys/devices/$2
  local device=$function/infiniband/$1
  mkdir -p "$device/ports/1" sys/class/infiniband
  ln -s "$function" "$device/device"
  ln -s "$device" "sys/class/infiniband/$1"
  echo '1: CA' >"$device/node_type"
  echo InfiniBand >"$device/ports/1/link_layer"
  echo "$3" >"$device/ports/1/rate"
  set_state "$1" '4: ACTIVE'
}

set_state() {
  echo "$2" >state.new
  mv state.new "sys/class/infiniband/$1/ports/1/state"
}

eventually() {
  local limit=$((SECONDS + 20))
  until "$@"; do
    ((SECONDS < limit)) || { echo "never true: $*" && return 1; }
    sleep 0.1
  done
}

get() { curl --silent --fail --globoff --noproxy '*' --max-time 5 "$url$1" "${@:2}"; }

has_metric() { get /metrics | grep -qxF "fabricprobe_$1"; }

start_server() {
  "$FABRICPROBE" serve --config config.yaml --state-dir state --listen "${listen:-127.0.0.1:$web_port}" "$@" \
    2>>log 3>&- &
  server=$!
  eventually get /-/ready
}

# Gives the exporter's exit code.
stop_server() {
  local stopping=$server
  server=
  kill "-${1:-TERM}" "$stopping"
  wait "$stopping"
}

# The last `run` printed TEXT.
# shellcheck disable=SC2154 # bats sets it
printed() { [[ $output == *"$1"* ]] || { echo "no '$1' in: $output" && return 1; }; }

# shellcheck disable=SC2154
printed_json() { jq --exit-status "$1" <<<"$output" || { echo "not '$1': $output" && return 1; }; }
