#include "exporter/report/node_status/exported_links.hpp"

namespace fabricprobe {
namespace {

constexpr ptrdiff_t kStickyPerPort = 3;
constexpr Duration kLeastStay = 6h;

// In a large cluster: the neighbour on each side, and the node opposite.
std::vector<std::string> stable_peers(const Membership& membership) {
  const auto& members = membership.cluster->members();
  if (members.size() <= ExportedLinks::kAllPeersUpTo || !membership.index) return members.names();
  std::vector<std::string> peers;
  for (const size_t offset : {size_t{1}, members.size() / 2, members.size() - 1}) {
    peers.push_back(members[(*membership.index + offset) % members.size()]);
  }
  return peers;
}

}  // namespace

// Only links for which no port is to blame. A faulty port meets a new peer in every slot, and has a series of
// its own already.
void ExportedLinks::admit_failing_links(const Node& node, Time now) {
  const auto faults = node.diagnosis().links().fabric_faults();
  const auto link_of = [](const Fault& fault) { return LinkKey{fault.port, fault.peer, fault.peer_port}; };
  for (auto& sticky : sticky_) sticky.failing = std::ranges::contains(faults, sticky.link, link_of);
  std::erase_if(sticky_,
                [&](const Sticky& sticky) { return !sticky.failing && now >= sticky.since + kLeastStay; });
  for (const auto& fault : faults) {
    const auto on_port =
        std::ranges::count_if(sticky_, [&](const Sticky& s) { return s.link.port == fault.port; });
    if (on_port < kStickyPerPort && !std::ranges::contains(sticky_, link_of(fault), &Sticky::link)) {
      sticky_.push_back({link_of(fault), now});
    }
  }
}

std::vector<LinkRow> ExportedLinks::rows(const Node& node, Time now) {
  const auto& links = node.diagnosis().links();
  const auto peers = stable_peers(node.settings().membership);
  std::vector<LinkRow> rows;
  for (const auto& peer : peers) std::ranges::move(links.rows(peer, node.kinds()), std::back_inserter(rows));

  admit_failing_links(node, now);
  for (const auto& [link, since, failing] : sticky_) {
    if (std::ranges::contains(peers, link.peer)) continue;
    for (auto& row : links.rows(link.peer, node.kinds())) {
      if (row.link.port == link.port && row.link.peer_port == link.peer_port) rows.push_back(std::move(row));
    }
  }
  return rows;
}

}  // namespace fabricprobe
