#!/usr/bin/env bats
# The web port's TLS, passwords and limits, and service discovery.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

answers() { [[ $(get "${@:2}" --output /dev/null --write-out '%{http_code}') == "$1" ]]; }

# make_certificate NAME
make_certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj "/CN=$1" \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$1.key" -out "$1.crt" 2>/dev/null
}

start_with_tls() {
  make_certificate web
  configure 'web: {tls: {cert_file: web.crt, key_file: web.key}}'
  url=https://127.0.0.1:$web_port
  export CURL_CA_BUNDLE=$PWD/trusted.crt
  cp web.crt trusted.crt
  start_server
}

start_with_peers() {
  fabricprobe keygen key
  configure "peers: '$1'" 'key_file: key' 'node_name: 127.0.0.1'
  start_server
}

# refused WEB_SECTION TEXT
refused() {
  configure "web: $1"
  run -2 fabricprobe serve --check-config
  printed "$2"
  run -2 timeout 5 "$FABRICPROBE" serve --config config.yaml --state-dir state --listen "127.0.0.1:$web_port"
  printed "$2"
}

@test "targets lists every member, with IPv6 in brackets" {
  start_with_peers '127.0.0.[1-2] ::1'
  run -0 get /api/v1/targets
  printed_json "[.[].targets[]] | sort == [\"127.0.0.1:$web_port\", \"127.0.0.2:$web_port\", \"[::1]:$web_port\"]"
}

@test "a node without peers is its own target" {
  start_server --node-name alone
  run -0 get /api/v1/targets
  printed_json ".[0].targets == [\"alone:$web_port\"]"
}

@test "the status page stays small at 10,000 peers, and any of them can be found" {
  for index in {0..7}; do add_nic "madeup$index" "0000:1$index:00.0" '400 Gb/sec (4X NDR)'; done
  start_with_peers '127.0.[0-39].[1-250]'
  (($(get / | wc -c) < 50000))
  run -0 get '/?peer=127.0.39.250'
  printed 'Nodes 9985 to 10000 of 10000'
}

@test "TLS serves HTTPS only, and takes a renewed certificate" {
  start_with_tls
  has_metric 'ports 0'
  url=http://127.0.0.1:$web_port run ! get /metrics

  make_certificate renewed
  mv renewed.crt web.crt
  eventually has_metric 'config_last_reload_successful 0'
  cp web.crt trusted.crt
  mv renewed.key web.key
  eventually has_metric 'config_last_reload_successful 1'
}

@test "a client that never shakes hands is dropped" {
  start_with_tls
  exec 4<>"/dev/tcp/127.0.0.1/$web_port"
  has_metric 'ports 0'
  timeout 30 cat <&4
}

@test "a password guards all but the health probes, and a new one ends the old" {
  # "secret", with bcrypt as htpasswd -B writes it.
  printf '%s\n' "sha:$(openssl passwd -6 'a:b c')" 'bcrypt:$2y$05$abcdefghijklmnopqrstuuOQiyCxlgf/oeuTqixKmWdcYUh4Hjl0a' >users
  configure 'web: {basic_auth_file: users}'
  start_server
  answers 200 /-/healthy
  for path in / /metrics /api/v1/targets /absent; do answers 401 "$path"; done
  answers 404 /-/../metrics --path-as-is
  get /metrics --no-fail --head | grep -i '^www-authenticate: basic'
  answers 200 /metrics --user bcrypt:secret
  answers 200 /metrics --user 'sha:a:b c'
  for wrong in bcrypt:Secret bcrypt: sha:secret nobody:secret; do answers 401 /metrics --user "$wrong"; done
  for header in 'Basic' 'Basic !!!!' 'Bearer x'; do answers 401 /metrics --header "Authorization: $header"; done

  echo "bcrypt:$(openssl passwd -6 other)" >users
  eventually answers 200 /metrics --user bcrypt:other
  answers 401 /metrics --user bcrypt:secret
  answers 401 /metrics --user 'sha:a:b c'
}

@test "blanks around a user or a hash do not count, with any method" {
  printf '%s\n' "prom :$(openssl passwd -6 secret)" " other: $(openssl passwd -5 secret) " \
    'yes : $y$j9T$abcdefghijklmnop$3dL1LkYnZM.OVXuVdnnaKVDlLYT92dRwOzDZ5XiVCe.' >users
  configure 'web: {basic_auth_file: users}'
  start_server
  for user in prom other yes; do answers 200 /metrics --user "$user:secret"; done
}

@test "a damaged hash is refused" {
  hash=$(openssl passwd -6 secret)
  for damaged in "${hash%?}" "${hash}x" "${hash%?}!" "${hash%\$*}" '$6$' '$2y$05$abcdefghijklmnopqrstuuOQiy'; do
    echo "prom:$damaged" >users
    refused '{basic_auth_file: users}' 'users:1: the hash is cut short or damaged'
  done
}

@test "wrong passwords do not hold up one that has passed" {
  echo "user:$(openssl passwd -6 -salt "rounds=1000000\$salt" secret)" >users
  configure 'web: {basic_auth_file: users}'
  start_server
  answers 200 /metrics --user user:secret --max-time 60
  get '/metrics?try=[1-20]' --no-globoff --parallel --parallel-immediate --no-progress-meter --user user:guess \
    --max-time 1 --write-out '%{http_code}\n' >codes || true
  grep -q 429 codes
  answers 200 /metrics --user user:secret
}

@test "clients that do not read are dropped before they hold much memory" {
  start_with_peers '127.0.[0-239].[1-250]'
  resident() { awk '/^VmRSS/ { print int($2 / 1024) }' "/proc/$server/status"; }
  before=$(resident)
  # Each answer is over 1 MiB.
  for _ in {1..120}; do
    exec {reader}<>"/dev/tcp/127.0.0.1/$web_port"
    printf 'GET /api/v1/targets HTTP/1.1\r\n\r\n' >&"$reader"
    read -r -t 10 -n 12 -u "$reader"
  done
  (($(resident) - before < 64))
  run -0 get /api/v1/targets
  printed_json '.[0].targets | length == 60000'
}

@test "bad TLS and password files are explained" {
  make_certificate web
  make_certificate other
  openssl pkey -in web.key -aes128 -passout pass:secret -out locked.key
  refused '{tls: {cert_file: web.crt}}' 'needs both cert_file and key_file'
  refused '{tls: {cert_file: absent, key_file: web.key}}' 'web.tls.cert_file: absent'
  refused '{tls: {cert_file: web.key, key_file: web.key}}' 'holds no usable PEM certificate'
  refused '{tls: {cert_file: web.crt, key_file: other.key}}' 'other.key is not the key of web.crt'
  refused '{tls: {cert_file: web.crt, key_file: locked.key}}' 'without a pass phrase'
  for line in user:hunter2 hunter2 "user:$(openssl passwd -apr1 x)"; do
    printf '# users\n%s\n' "$line" >users
    refused '{basic_auth_file: users}' 'users:2: a line is USER:HASH'
    [[ $output != *hunter2* ]]
  done
  : >users
  refused '{basic_auth_file: users}' 'names no user'
}
