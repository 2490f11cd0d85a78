#!/usr/bin/env bats
# The status page, from a real exporter on made-up ports.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/../cli/common.bash"
load chromium

# look SCRIPT: evaluates it in the page at $path, and leaves the answer in $output.
look() {
  get "${path:-/}" >page.html
  run -0 evaluate page.html "$1"
}

@test "it shows the ports, a fault with its next step, the next partner and a cell for each peer and rail" {
  add_nic madeup0 0000:18:00.0 '400 Gb/sec (4X NDR)'
  add_nic madeup1 0000:19:00.0 '400 Gb/sec (4X NDR)'
  fabricprobe keygen key
  configure 'peers: 127.0.0.[1-20]' 'key_file: key' 'node_name: 127.0.0.1'
  start_server
  set_state madeup1 '1: DOWN'
  eventually grep 'fault raised' log
  look "return document.body.innerText + ' cells:' + document.querySelectorAll('.map td').length +
    ' overflow:' + (document.documentElement.scrollWidth > innerWidth)"
  printed '127.0.0.1: 1 fault'
  printed 'Next partner: 127.0.0.'
  printed 'madeup1:1 port_down'
  printed 'Next: check that the cable is seated'
  printed $'madeup0:1\t0\tactive\t400 Gb/s'
  printed 'cells:38 overflow:false'
}

@test "as served, it says why there are no ports, and that the node is paused" {
  start_server
  fabricprobe pause --state-dir state --for 3h --reason 'mise à jour'
  run -0 browse --no-proxy-server --dump-dom "$url/"
  printed 'No ports to watch:</b> no RDMA device'
  printed 'Paused for another 3 h.</b> mise à jour'
}

@test "hostile text stays text, and nothing is loaded from outside" {
  local hostile='"><img src=x onerror=alert(1)>'
  add_nic "$hostile" 0000:18:00.0 '400 Gb/sec (4X NDR)'
  fabricprobe keygen key
  configure 'peers: 127.0.0.[1-2]' 'key_file: key' 'node_name: 127.0.0.1'
  start_server
  fabricprobe pause --state-dir state --for 1h --reason "pause$hostile"
  path='/?peer=%3Cimg%20src%3Dx%3E' look "return document.body.innerText + ' foreign:' +
    document.querySelectorAll('img, link, [src], [href*=\"://\"]').length + ' scripts:' + document.scripts.length"
  printed "pause$hostile"
  printed "$hostile:1"
  printed 'No node is named <img src=x>'
  # The one script is the test's.
  printed 'foreign:0 scripts:1'
}
