#include "exporter/report/check_report/appendix.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "exporter/report/check_report/links.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

std::string errors_text(const PortFacts& facts) {
  std::vector<std::string> parts;
  parts.reserve(facts.errors.size());
  for (const auto& [counter, value] : facts.errors)
    parts.push_back(fmt::format("{} {}", value, name_of(counter)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string reading_text(const CheckResults& findings, const CheckResults::Link& link) {
  const auto& from = port_at(findings, sender_of(link)).id;
  const auto& to = port_at(findings, receiver_of(link)).id;
  auto text = to_string(from.device.empty() ? to : from);
  if (!from.device.empty() && !to.device.empty() && from != to) text += ">" + to_string(to);
  if (const auto ratio = ratio_of(link))
    text += fmt::format(" {} {:.1f}%", to_string(*bandwidth_of(link)), 100 * *ratio);
  if (const auto latency = latency_of(link)) text += " " + to_string(*latency);
  return printable(link.passed() && link.failed_attempts == 0 ? text : text + " " + verdict_text(link));
}

}  // namespace

std::string pass_mark_text(const CheckResults& findings) {
  return fmt::format("{:g}% of the {} rate", 100 * findings.pass_ratio,
                     findings.against_line_rate ? "line" : "expected");
}

Section hardware_notes(const CheckResults& findings) {
  std::map<std::string_view, std::map<std::string_view, size_t>> firmware_by_model;
  for (const auto& host : findings.hosts) {
    for (const auto& port : host.ports) ++firmware_by_model[port.facts.model][port.facts.firmware];
  }
  Section section{.title = "Hardware notes"};
  for (const auto& host : findings.hosts) {
    for (const auto& port : host.ports) {
      const auto& facts = port.facts;
      const auto note = [&](const std::string& text) {
        section.entries.push_back({printable(host.name), printable(to_string(port.id) + " " + text)});
      };
      auto& versions = firmware_by_model[facts.model];
      const auto [usual, count] =
          *std::ranges::max_element(versions, {}, [](const auto& version) { return version.second; });
      if (count > versions[facts.firmware] && !facts.firmware.empty())
        note(fmt::format("has firmware {}, and {} like ports have {}", facts.firmware, count, usual));
      if (std::ranges::any_of(facts.errors | std::views::values,
                              [](uint64_t value) { return value >= kThresholds.errors; }))
        note("has counted " + errors_text(facts));
    }
  }
  return section;
}

std::vector<std::vector<std::string>> hardware_rows(const CheckResults& findings) {
  std::vector<std::vector<std::string>> rows{
      {"NODE", "PORT", "RAIL", "MODEL", "FIRMWARE", "GUID", "PCI", "CABLED TO", "ERRORS"}};
  for (const auto& host : findings.hosts) {
    for (const auto& port : host.ports) {
      const auto& facts = port.facts;
      rows.push_back({host.name, to_string(port.id), port.rail, facts.model, facts.firmware, facts.guid,
                      facts.pci_address, port.neighbor ? to_string(*port.neighbor) : "", errors_text(facts)});
      for (auto& text : rows.back()) text = printable(text);
    }
  }
  return rows;
}

void for_each_line_of_readings(const CheckResults& findings,
                               const std::function<void(const std::string&)>& take) {
  const auto line_of = [](const CheckResults::Link* link) {
    return std::tuple(sender_of(*link).host, receiver_of(*link).host, link->transfer);
  };
  std::vector<const CheckResults::Link*> links;
  links.reserve(findings.links.size());
  for (const auto& link : findings.links) links.push_back(&link);
  std::ranges::stable_sort(links, {}, line_of);
  for (const auto& line :
       links | std::views::chunk_by([&](const auto* a, const auto* b) { return line_of(a) == line_of(b); })) {
    const auto [sender, receiver, kind] = line_of(line.front());
    auto text = fmt::format("{} -> {} {}", printable(findings.hosts[sender].name),
                            printable(findings.hosts[receiver].name), kind_text(kind));
    for (const auto* link : line) text += " | " + reading_text(findings, *link);
    take(text);
  }
}

}  // namespace fabricprobe
