#include "exporter/report/check_report/appendix.hpp"
#include "exporter/report/check_report/formats.hpp"
#include "exporter/report/check_report/links.hpp"
#include "exporter/report/node_status/documents.hpp"

namespace fabricprobe {
namespace {

constexpr auto kCsvColumns =
    names("node", "device", "port", "numa_node", "rail", "peer", "peer_device", "peer_port", "peer_numa_node",
          "operation", "memory", "bandwidth_bytes_per_second", "expected_bytes_per_second", "latency_seconds",
          "pass", "reason", "blame", "detail", "attempts", "failed_attempts", "next_step");

Json link_record(const CheckResults& findings, const CheckResults::Link& link, const Now& now) {
  const auto& port = port_at(findings, {link.host, link.port});
  const auto& peer_port = port_at(findings, {link.peer, link.peer_port});
  const auto& peer = findings.hosts.at(link.peer).name;
  const auto& detail = findings.details.at(link.detail);
  LinkRow row{.link = {.port = port.id, .peer = peer, .peer_port = peer_port.id, .transfer = link.transfer},
              .bandwidth = bandwidth_of(link),
              .expected = expected_of(link),
              .latency = latency_of(link)};
  if (!link.unmeasured()) row.pass = link.passed();
  if (link.failed()) row.fault = fault_of(findings, link);

  auto json = link_document(findings.hosts.at(link.host).name, rail_of(findings, link), peer, row, now);
  if (link.unmeasured()) json["reason"] = *link.reason;
  json["numa_node"] = port.numa_node;
  json["peer_numa_node"] = peer_port.numa_node;
  json["detail"] = detail.empty() ? Json() : Json(detail);
  json["attempts"] = link.attempts;
  json["failed_attempts"] = link.failed_attempts;
  return json;
}

Json suspect_records(const CheckResults& findings, std::span<const CheckResults::Suspect> suspects,
                     const Now& now) {
  auto records = Json::array();
  for (const auto& [host, fault] : suspects) {
    records.push_back(fault_document(fault, now));
    records.back()["node"] = findings.hosts.at(host).name;
  }
  return records;
}

Json unreachable_records(const CheckResults& findings) {
  auto records = Json::array();
  for (const auto& host : findings.hosts) {
    if (!host.unreachable.empty()) records.push_back({{"node", host.name}, {"error", host.unreachable}});
  }
  return records;
}

Json port_records(const CheckResults& findings) {
  auto records = Json::array();
  for (const auto& host : findings.hosts) {
    for (const auto& [id, rail, numa_node, neighbor, facts] : host.ports) {
      records.push_back({{"node", host.name},
                         {"device", id.device},
                         {"port", id.number},
                         {"rail", rail},
                         {"model", facts.model},
                         {"firmware", facts.firmware},
                         {"guid", facts.guid},
                         {"pci_address", facts.pci_address},
                         {"errors", facts.errors},
                         {"switch", neighbor ? Json(neighbor->name) : Json()},
                         {"switch_port", neighbor ? Json(neighbor->port) : Json()}});
    }
  }
  return records;
}

Json summary_record(const CheckResults& findings) {
  const auto tally = tally_of(findings);
  Json json;
  json["version"] = version();
  json["command"] = findings.command;
  json["pass_mark"] = pass_mark_text(findings);
  json["nodes"] = findings.hosts.size();
  json["passed"] = tally.passed;
  json["failed"] = tally.failed;
  json["unmeasured"] = tally.unmeasured;
  json["passed_on_repeat"] = tally.passed_on_repeat;
  json["cable_directions_known"] = findings.cable_directions;
  json["cable_directions_covered"] = findings.directions_covered.size();
  json["cable_directions_missed"] = findings.directions_missed;
  json["began_timestamp_seconds"] = to_seconds(findings.began.time_since_epoch());
  json["duration_seconds"] = to_seconds(findings.took);
  json["interrupted"] = findings.interrupted;
  json["exit_code"] = findings.exit_code();
  return json;
}

std::string csv_text(std::string_view text) {
  constexpr std::string_view kFormulaStarts = "=+-@\t\r";
  std::string cell = text.find_first_of(kFormulaStarts) == 0 ? "'" : "";
  for (const char c : text) {
    if (c == '"') cell += '"';
    // CSV is read on terminals too, and has no way to escape a control code or a stray byte.
    cell += (c >= ' ' && c <= '~') || c == '\t' || c == '\r' || c == '\n' ? c : '?';
  }
  return cell.find_first_of("\",\t\r\n;") == std::string::npos ? cell : '"' + cell + '"';
}

std::string csv_cell(const Json& record, std::string_view column) {
  const auto value = record.find(column);
  if (value == record.end() || value->is_null()) return "";
  return value->is_string() ? csv_text(value->get_ref<const std::string&>()) : dump(*value);
}

template <typename CellOf>
void write_csv_line(std::ostream& out, const CellOf& cell_of) {
  for (const auto column : kCsvColumns)
    out << cell_of(column) << (column == kCsvColumns.back() ? "\r\n" : ",");
}

}  // namespace

void write_json(const CheckResults& findings, std::ostream& out) {
  const Now now;
  out << R"({"links":[)";
  const char* separator = "\n";
  for (const auto& link : findings.links) {
    out << std::exchange(separator, ",\n") << dump(link_record(findings, link, now));
  }
  out << "],\n\"suspects\":" << dump(suspect_records(findings, findings.suspects, now))
      << ",\n\"warnings\":" << dump(suspect_records(findings, findings.warnings, now))
      << ",\n\"cables\":" << dump(suspect_records(findings, findings.cables, now))
      << ",\n\"ports\":" << dump(port_records(findings))
      << ",\n\"unreachable\":" << dump(unreachable_records(findings))
      << ",\n\"summary\":" << dump(summary_record(findings)) << "}\n";
}

void write_csv(const CheckResults& findings, std::ostream& out) {
  const Now now;
  write_csv_line(out, std::identity());
  for (const auto& link : findings.links) {
    const auto record = link_record(findings, link, now);
    write_csv_line(out, [&](std::string_view column) { return csv_cell(record, column); });
  }
}

}  // namespace fabricprobe
