#include "exporter/report/node_status/health.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace fabricprobe {
namespace {

// An exporter that has not read its ports for this long no longer knows their state.
constexpr Duration kStaleScan = 60s;

std::optional<std::string> why_unknown(const Overview& overview) {
  const auto& ports = overview.node.ports();
  if (!overview.last_scan || overview.now.steady > *overview.last_scan + kStaleScan)
    return "the exporter has no fresh reading of the ports";
  if (ports.empty()) return overview.why_no_ports;
  if (std::ranges::all_of(ports, &LocalPort::lent)) return "every port is lent to a pod or a virtual machine";
  if (overview.node.in_doubt())
    return "stored faults may have been lost, and not every port has been measured since";
  return std::nullopt;
}

// Of those with one reason and blame, the first stands for all. Each cable stands for itself.
std::vector<std::string> warning_texts(std::span<const Fault> findings) {
  const auto cause = [](const Fault& fault) {
    return std::tuple(fault.of_link(), fault.reason, fault.blame, fault.cable ? fault.cable->id : "");
  };
  std::vector<std::string> texts;
  for (const auto& finding : findings) {
    if (&*std::ranges::find(findings, cause(finding), cause) != &finding) continue;
    auto& text = texts.emplace_back(describe(finding));
    if (!finding.peer.empty()) text += fmt::format(", blame {}", name_of(finding.blame));
    if (const auto more = std::ranges::count(findings, cause(finding), cause) - 1; more > 0)
      text +=
          fmt::format(", and {} more {}{}", more, finding.of_link() ? "link" : "port", more == 1 ? "" : "s");
  }
  return texts;
}

std::string ports_text(const Overview& overview, std::span<const PortId> unmeasured) {
  const auto& ports = overview.node.ports();
  std::map<std::string_view, int> not_probed;
  for (const auto& port : ports) {
    const bool empty_socket = !port.active() && !port.lent && port.expectation.level == Expected::no;
    if (const auto why = overview.why_not_probed(port); why && !empty_socket)
      ++not_probed[name_of(why->reason)];
  }
  auto text = fmt::format("{} of {} ports active, no faults",
                          std::ranges::count_if(ports, &LocalPort::active), ports.size());
  for (const auto& [reason, count] : not_probed) text += fmt::format("; {} not probed ({})", count, reason);
  const auto is_unread = [](const LocalPort& port) {
    return port.view.occupied == Reason::busy && port.active() && !port.latest_reading();
  };
  if (const auto unread = std::ranges::count_if(ports, is_unread);
      unread > 0 && !overview.node.kinds().empty())
    text += fmt::format("; bandwidth of {} not measured", unread);
  std::vector<std::string> names;
  for (const auto& port : unmeasured) names.push_back(to_string(port));
  return names.empty() ? text : fmt::format("{}; could not measure {} now", text, fmt::join(names, ", "));
}

}  // namespace

Health health_of(const Overview& overview, std::span<const PortId> unmeasured) {
  auto findings = overview.node.findings();
  std::vector<std::string> texts;
  for (const auto& finding : findings) {
    if (finding.drains()) texts.push_back(describe(finding));
  }
  auto state = HealthState::fault;
  if (texts.empty()) {
    const auto why = why_unknown(overview);
    state = why ? HealthState::unknown : findings.empty() ? HealthState::ok : HealthState::warning;
    texts = warning_texts(findings);
    texts.insert(why ? texts.begin() : texts.end(), why ? *why : ports_text(overview, unmeasured));
  }
  return {state, fmt::format("{}", fmt::join(texts, "; ")), std::move(findings)};
}

}  // namespace fabricprobe
