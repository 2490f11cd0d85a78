#include "exporter/core/sweep/check_results.hpp"

namespace fabricprobe {

void CheckResults::add_links_of_absent_hosts(std::span<const std::optional<TransferKind>> kinds) {
  std::set<std::pair<uint32_t, uint8_t>> checked;
  for (const auto& link : links) checked.emplace(link.host, link.port);
  for (uint32_t absent = 0; absent < hosts.size(); ++absent) {
    if (hosts[absent].unreachable.empty() || !hosts[absent].ports.empty()) continue;
    for (const auto& [host, port] : checked) {
      for (const auto& kind : kinds) {
        links.push_back(
            {.host = host, .peer = absent, .port = port, .transfer = kind, .reason = Reason::peer_away});
        links.push_back(
            {.host = absent, .peer = host, .peer_port = port, .transfer = kind, .reason = Reason::peer_away});
      }
    }
  }
}

int CheckResults::exit_code() const {
  const auto is_bad = [](const Suspect& cable) { return !cable.fault.warning; };
  if (!suspects.empty() || std::ranges::any_of(cables, is_bad) || std::ranges::any_of(links, &Link::failed))
    return 1;
  const bool all_answered = std::ranges::all_of(
      hosts, [](const Host& host) { return host.unreachable.empty() && !host.none_chosen; });
  const bool complete = !interrupted && !links.empty() && all_answered && directions_missed.empty() &&
                        std::ranges::none_of(links, &Link::unmeasured);
  return complete ? 0 : 2;
}

}  // namespace fabricprobe
