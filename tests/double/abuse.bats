#!/usr/bin/env bats
# Junk, oversize and stalled connections, and a key holder that asks for the absurd.

load fleet

setup() {
  fleet_up 2 'schedule: {slot: 1s}' 'probe: {max_duty: 0.5, quiet_period: 1s}'
  eventually 90 passing n1 8
  before=$(resident n1)
}

teardown() {
  [[ ${BATS_TEST_COMPLETED:-} ]] || tail --lines=20 "$FLEET"/*.log
  fleet_down
}

bytes_probed() { ask_node n2 /metrics | awk '/^fabricprobe_probe_bytes_total/ {sum += $NF} END {printf "%.0f\n", sum}'; }

# n1 has a valid scrape, has grown little, and is still probed.
unharmed() {
  ask_node n1 /metrics | "$(lab tool promtool)" check metrics
  (($(resident n1) - before < 24 * 1024))
  local bytes
  bytes=$(bytes_probed)
  probed_again() { (($(bytes_probed) > bytes)); }
  eventually 60 probed_again
}

# hung_up_on PORT: sends its input there, and succeeds if the exporter ends the connection.
hung_up_on() {
  in_fleet timeout 30 bash -c 'exec 4<>/dev/tcp/198.18.0.1/$0 && { cat >&4; cat <&4; true; } &>/dev/null' "$1"
}

# frame TYPE BODY
frame() {
  local LC_ALL=C text="{\"version\":2,\"type\":\"$1\",\"body\":$2}"
  printf '%b%s' "$(printf %08x ${#text} | sed 's/../\\x&/g')" "$text"
}

# Sends its input to n1 with the cluster key, and prints the answers. A message out of turn ends the talk.
as_key_holder() {
  local id
  id=$(in_fleet "$FABRICPROBE" doctor --config "$FLEET/config.yaml" | grep --only-matching --perl-regexp 'key.*\b\K[0-9a-f]{8,}')
  { cat && frame reserved '{}'; } | in_fleet timeout 30 openssl s_client -quiet -connect 198.18.0.1:18521 \
    -psk "$(grep --only-matching --extended-regexp '[0-9a-f]{64}' "$FLEET/key")" -psk_identity "$id" 2>/dev/null | tr -cd '[:print:]'
}

# ask_for TRANSFER: offers a timed transfer with those fields.
ask_for() {
  frame hello '{"node":{"name":"198.18.0.2"}}'
  frame reserve '{}'
  frame open "$(jq --compact-output --null-input "{offers: [{port: {device: \"mlx5_0\", number: 1}, spec: {path: {flow_labels: [1]},
    transfer: ({message_bytes: 65536, warm_up_messages: 1, messages: 9, queue_depth: 8, deadline: 1e6, ack_timeout: 1e8} + $1)}}]}")"
}

@test "junk, oversize and stalled connections are dropped on both ports" {
  in_fleet bash -c 'for _ in {1..200}; do exec {a}<>/dev/tcp/198.18.0.1/18520 {b}<>/dev/tcp/198.18.0.1/18521; done
    touch "$0"; cat <&$a; cat <&$b' "$FLEET/stalled" &>/dev/null 3>&- &
  local stalled=$! port
  eventually 30 test -e "$FLEET/stalled"
  unharmed
  for port in 18520 18521; do
    head --bytes=1M /dev/urandom | hung_up_on $port
    { printf 'GET /' && head --bytes=64M /dev/zero | tr '\0' a; } | hung_up_on $port
    printf 'GET /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n' | hung_up_on $port
  done
  wait $stalled || true
  unharmed
}

@test "a key holder's absurd sizes, rates and names are refused" {
  [[ $(ask_for '{message_bytes: 4000000000}' | as_key_holder) == *'outside the limits'* ]]
  [[ $(ask_for '{queue_depth: 4000000000}' | as_key_holder) == *'outside the limits'* ]]
  [[ $(ask_for '{messages: 100000000, deadline: 500e9}' | as_key_holder) == *'"reason":"budget"'* ]]
  # After a bad greeting the exporter says which version it speaks, and grants nothing.
  [[ $({ printf '\x7f\xff\xff\xff' && frame reserve '{}'; } | as_key_holder) == *'"type":"hello","version":2}' ]]
  [[ $({ frame hello '{"node":{"ports":[{"rate":1e300}]}}' && frame reserve '{}'; } | as_key_holder) == *'"type":"hello","version":2}' ]]
  [[ $(frame hello "{\"node\":{\"name\":\"198.18.0.2\",\"label\":\"\\\"}\\n\\u0000$(printf %0100000d 0)\"}}" |
    as_key_holder) == *'"type":"hello"'* ]]
  ask_node n1 /metrics | awk 'length > 1000 {exit 1}'
  unharmed
}
