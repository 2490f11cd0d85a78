# Writes one scrape for each node into `folder`, with about as many series as a real node of a large cluster has.
# One port in 200 is slow, and every other node runs a job. The last node has the slowest port. `prefix` begins each name.

function put(name, labels, value) { printf "fabricprobe_%s{%s} %s\n", name, labels, value >file }

function name_of(node) { return sprintf("%s%04d", prefix ? prefix : "gpu", node) }

function put_each(name, labels, label, words, value,    list, i) {
  for (i = split(words, list); i > 0; i--) put(name, labels "," label "=\"" list[i] "\"", value)
}

function put_link(port, peer, ratio,    link) {
  link = port ",peer=\"" name_of(peer % nodes) "\",peer_device=\"mlx5_0\",peer_port=\"1\""
  put("link_latency_seconds", link, 4e-6)
  link = link ",operation=\"write\",memory=\"host\""
  put("link_bandwidth_bytes_per_second", link, ratio * 49e9)
  put("link_expected_bytes_per_second", link, "49e9")
  put("link_pass", link, ratio >= 0.9)
  put("link_last_probe_timestamp_seconds", link, now)
}

function put_port(node, rail,    port, slow, ratio, fault, peer) {
  port = "device=\"mlx5_" rail "\",port=\"1\",rail=\"" rail "\""
  slow = (node * 8 + rail) % 201 == 100 || (node == nodes - 1 && rail == 0)
  ratio = !slow ? 0.95 + rand() / 20 : node == nodes - 1 ? 0.31 : 0.5 + rand() / 3
  put("port_up", port, 1)
  put("port_info", port ",model=\"MT_0000000838\",firmware=\"28.43.2026\",netdev=\"ibp2" rail "0s0\",pci_address=\"0000:" rail "a:00.0\",numa_node=\"0\"", 1)
  put("port_rate_bytes_per_second", port, "50e9")
  put("port_flaps_total", port, 0)
  put("probes_total", port, 1000)
  put("probe_bytes_total", port, "1e12")
  put("probe_seconds_total", port, 20)
  put("port_last_bandwidth_probe_timestamp_seconds", port, sprintf("%d", now - (node % 2 && !slow) * node * 10))
  put("port_latest_ratio", port ",source=\"transfer\"", ratio)
  put("port_latest_timestamp_seconds", port ",source=\"transfer\"", sprintf("%d", now - (node % 2 && !slow) * node * 10))
  if (node % 2) put("port_not_probed", port ",reason=\"busy\"", 1)
  put_each("port_bandwidth_ratio", port, "direction", "transmit receive", ratio)
  put_each("port_state", port, "state", "down init armed active", 0)
  put_each("port_physical_state", port, "state", "sleep polling disabled training link_up error_recovery phy_test", 0)
  put_each("port_failing_links", port, "blame", "local path switch unknown", 0)
  put_each("port_failing_links", port, "blame", "peer", 5)
  put_each("port_events_total", port, "event", events, 0)
  put_each("port_events_saturated", port, "event", events, 0)
  put_each("probe_failures_total", port, "reason", "slow timeout unreachable mtu corrupt transfer_error latency port_down port_missing", 0)
  put_each("probes_skipped_total", port, "reason", skips, 0)
  for (peer = 1; peer < nodes; peer++) {
    if (nodes <= 64 || peer == 1 || peer == int(nodes / 2) || peer == nodes - 1) put_link(port, node + peer, ratio)
  }
  if (!slow) return
  fault = port ",reason=\"slow\",direction=\"transmit\",switch=\"leaf" rail "-" int(node / 32) "\",switch_port=\"Ethernet1/" node % 32 + 1 "\""
  put("port_fault", fault, 1)
  put("port_fault_measured_bytes_per_second", fault, ratio * 49e9)
  put("port_fault_expected_bytes_per_second", fault, "49e9")
}

BEGIN {
  events = "symbol_errors link_error_recoveries receive_errors link_integrity_errors link_downs transmit_discards " \
    "sequence_errors ack_timeouts retries_exceeded transmit_wait congestion_notifications ecn_marks"
  skips = "busy starting budget paused lease host_stall congestion peer_away key_mismatch version_mismatch local_setup " \
    "peer_setup not_active unsupported rail_unmatched address_mismatch rate_unknown traffic_unknown"
  for (node = 0; node < nodes; node++) {
    file = folder "/gpu" node
    put("node_info", "node=\"" name_of(node) "\"", 1)
    if (node < 3) put("cable_fault", "cable=\"c\",rail=\"2\",reason=\"lossy\",where=\"the cable from leaf2-0 port Ethernet1/49 to spine2-7 port Ethernet3/1\"", 1)
    put("peers", "", nodes - 1)
    put("paused", "", 0)
    for (rail = 0; rail < 8; rail++) put_port(node, rail)
    close(file)
  }
}
