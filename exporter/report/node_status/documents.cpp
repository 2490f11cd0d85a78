#include "exporter/report/node_status/documents.hpp"

#include "exporter/core/verdict/expected_rate.hpp"
#include "exporter/report/node_status/health.hpp"

namespace fabricprobe {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json number_or_null(const PortId& port) { return port.device.empty() ? Json() : Json(port.number); }
Json seconds_or_null(const std::optional<Duration>& time) { return time ? Json(to_seconds(*time)) : Json(); }
Json time_or_null(const std::optional<Time>& at, const Now& now) {
  return at ? Json(now.unix_seconds(*at)) : Json();
}

void add_neighbor(Json& json, const std::optional<SwitchPort>& neighbor) {
  json["switch"] = neighbor ? Json(neighbor->name) : Json();
  json["switch_port"] = neighbor ? Json(neighbor->port) : Json();
}

Json evidence_document(const Evidence& evidence) {
  Json json;
  json["measured_bytes_per_second"] = evidence.measured;
  json["expected_bytes_per_second"] = evidence.expected;
  json["peers"] = evidence.peers;
  json["flow_labels"] = evidence.flow_labels;
  json["detail"] = text_or_null(evidence.detail);
  json["counters_moved"] = evidence.counters_moved;
  return json;
}

Json port_document(const Overview& overview, const LocalPort& local) {
  const auto& port = local.report.port;
  const auto why = overview.why_not_probed(local);
  Json json;
  json["device"] = port.id.device;
  json["port"] = port.id.number;
  json["rail"] = local.view.rail;
  add_neighbor(json, local.view.neighbor);
  json["state"] = local.present ? Json(port.status.state) : Json(local.lent ? "lent" : "missing");
  json["rate_bytes_per_second"] = local.present ? port.rate : std::nullopt;
  const auto& capacity = local.view.capacity;
  json["expected_bytes_per_second"] = capacity ? Json(expected_rate(*capacity, *capacity)) : Json();
  json["limited_by"] = capacity ? Json(is_pcie_bound(*capacity, *capacity) ? "pcie" : "wire") : Json();
  json["not_probed"] = why ? Json(why->reason) : Json();
  json["not_probed_detail"] = text_or_null(why ? why->detail : "");
  json["gpu_not_probed_detail"] = text_or_null(overview.why_gpu_not_probed(local).value_or(Problem()).detail);
  json["transmit_ratio"] = local.statistics.ratios[Direction::transmit].median();
  json["receive_ratio"] = local.statistics.ratios[Direction::receive].median();
  json["last_bandwidth_probe_timestamp_seconds"] = time_or_null(local.statistics.last_reading, overview.now);
  json["latest_reading"] = nullptr;
  if (const auto latest = local.latest_reading()) {
    json["latest_reading"] = {{"source", latest->source},
                              {"ratio", latest->ratio},
                              {"timestamp_seconds", overview.now.unix_seconds(latest->at)}};
  }
  return json;
}

}  // namespace

Json fault_document(const Fault& fault, const Now& now) {
  Json json;
  json["scope"] = fault.cable ? "cable" : fault.of_link() ? "link" : fault.of_host() ? "host" : "port";
  if (const auto& cable = fault.cable) {
    json["cable"] = {{"id", cable->id},
                     {"from", text_or_null(cable->from)},
                     {"to", text_or_null(cable->to)},
                     {"from_name", text_or_null(cable->from_name)},
                     {"to_name", text_or_null(cable->to_name)},
                     {"exact", cable->exact}};
  }
  json["device"] = text_or_null(fault.port.device);
  json["port"] = number_or_null(fault.port);
  json["rail"] = text_or_null(fault.rail);
  add_neighbor(json, fault.neighbor);
  json["peer"] = text_or_null(fault.peer);
  json["peer_device"] = text_or_null(fault.peer_port.device);
  json["reason"] = fault.reason;
  json["direction"] = fault.direction;
  json["blame"] = fault.blame;
  json["widespread"] = fault.widespread;
  json["operation"] = fault.transfer ? Json(fault.transfer->operation) : Json();
  json["memory"] = fault.transfer ? Json(fault.transfer->memory) : Json();
  json["since_timestamp_seconds"] = now.unix_seconds(fault.since);
  json["evidence"] = evidence_document(fault.evidence);
  json["summary"] = describe(fault);
  json["next_step"] = next_step(fault);
  return json;
}

Json link_document(const std::string& node, const std::string& rail, const std::string& peer,
                   const LinkRow& row, const Now& now) {
  Json json;
  json["node"] = node;
  json["device"] = text_or_null(row.link.port.device);
  json["port"] = number_or_null(row.link.port);
  json["rail"] = text_or_null(rail);
  json["peer"] = peer;
  json["peer_device"] = text_or_null(row.link.peer_port.device);
  json["peer_port"] = number_or_null(row.link.peer_port);
  json["operation"] = operation_name(row.link.transfer);
  json["memory"] = memory_name(row.link.transfer);
  json["bandwidth_bytes_per_second"] = row.bandwidth;
  json["expected_bytes_per_second"] = row.expected;
  json["latency_seconds"] = seconds_or_null(row.latency);
  json["last_probe_timestamp_seconds"] = time_or_null(row.measured_at, now);
  json["pass"] = row.pass;
  json["reason"] = row.fault ? Json(row.fault->reason) : Json();
  json["blame"] = row.fault ? Json(row.fault->blame) : Json();
  if (row.fault) {
    json["evidence"] = evidence_document(row.fault->evidence);
    json["next_step"] = next_step(*row.fault);
  }
  return json;
}

Json status_document(const Overview& overview, std::span<const PortId> unmeasured) {
  const auto& node = overview.node;
  Json json;
  json["node"] = node.settings().label;
  json["version"] = version();
  json["members"] = node.settings().membership.cluster->members().size();
  json["next_partner"] = node.scheduler().next_partner(overview.now.wall);
  json["no_ports"] = text_or_null(overview.why_no_ports);
  json["reload_error"] = text_or_null(overview.reload_error);
  json["seconds_since_scan"] =
      overview.last_scan ? Json(to_seconds(overview.now.steady - *overview.last_scan)) : Json();
  json["left_in_service"] = overview.left_in_service;
  json["pause"] = nullptr;
  if (overview.pause) {
    json["pause"]["reason"] = overview.pause->reason;
    json["pause"]["until_timestamp_seconds"] = to_seconds(overview.pause->until.time_since_epoch());
  }
  json["ports"] = json["faults"] = json["warnings"] = json["unmeasured"] = Json::array();
  for (const auto& port : node.ports()) json["ports"].push_back(port_document(overview, port));
  for (const auto& port : unmeasured) json["unmeasured"].push_back(to_string(port));
  const auto health = health_of(overview, unmeasured);
  json["health"] = {{"state", health.state}, {"summary", health.summary}};
  for (const auto& finding : health.findings)
    json[finding.warning ? "warnings" : "faults"].push_back(fault_document(finding, overview.now));
  return json;
}

std::string links_page(const Overview& overview, const LinksQuery& query) {
  const auto& node = overview.node;
  const auto& peers = node.settings().membership.cluster->members().names();
  // By name, so that paging survives a change of the list.
  auto peer =
      query.after.empty() ? peers.begin() : std::ranges::upper_bound(peers, query.after, natural_less);
  std::string links;
  for (size_t count = 0; peer != peers.end() && count < query.limit; ++peer) {
    const auto& label = node.label_of(*peer);
    if (!query.peer.empty() && query.peer != *peer && query.peer != label) continue;
    for (const auto& row : node.diagnosis().links().rows(*peer, node.kinds())) {
      if (query.failing_only && !row.fault) continue;
      if (count++ > 0) links += ',';
      links += dump(
          link_document(node.settings().label, overview.rail_of(row.link.port), label, row, overview.now));
    }
  }
  return fmt::format("{{\"links\":[{}],\"next\":{}}}\n", links,
                     dump(peer == peers.end() ? Json() : Json(*std::prev(peer))));
}

}  // namespace fabricprobe
