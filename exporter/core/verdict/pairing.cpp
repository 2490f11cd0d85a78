#include "exporter/core/verdict/pairing.hpp"

#include <map>
#include <set>

#include "probe/verbs/address.hpp"

namespace fabricprobe {
namespace {

using Ports = std::span<const PortView>;

class RailMatcher {
 public:
  RailMatcher(Ports mine, Ports theirs)
      : mine_(mine), theirs_(theirs), match_(mine.size()), taken_(theirs.size()) {}

  // Pairs the ports that are still free and that `belong` together, in order. Says whether there were any.
  bool pair(auto belong) {
    bool any = false;
    for (size_t i = 0; i < mine_.size(); ++i) {
      for (size_t j = 0; j < theirs_.size() && !match_[i]; ++j) {
        if (taken_[j] || !compatible(mine_[i], theirs_[j]) || !belong(mine_[i], theirs_[j])) continue;
        match_[i] = j;
        taken_[j] = any = true;
      }
    }
    return any;
  }

  bool done() const { return std::ranges::all_of(match_, &std::optional<size_t>::has_value); }
  RailMatch result() && { return std::move(match_); }

 private:
  static bool compatible(const PortView& a, const PortView& b) {
    if (a.rail_declared && b.rail_declared) return a.rail == b.rail && may_share_a_fabric(a, b);
    return may_share_a_fabric(a, b) && !cabled_apart(a, b);
  }

  Ports mine_;
  Ports theirs_;
  RailMatch match_;
  std::vector<bool> taken_;
};

bool alone_in_subnet(const PortView& port, Ports ports) {
  return !port.subnet.empty() && std::ranges::count(ports, port.subnet, &PortView::subnet) == 1;
}

// Those of `ports` whose subnet shows their rail. Routed rails have a subnet for each port, even if a storage
// NIC beside them shares one with its peers. So at least a third of the like ports must share theirs.
std::set<const PortView*> told_by_subnet(Ports ports, Ports facing) {
  std::map<std::string, std::pair<int, int>> by_model;
  for (const auto& port : ports) {
    auto& [addressed, shared] = by_model[port.model];
    if (port.subnet.empty()) continue;
    ++addressed;
    shared += std::ranges::contains(facing, port.subnet, &PortView::subnet);
  }
  std::set<const PortView*> told;
  for (const auto& port : ports) {
    if (const auto [addressed, shared] = by_model[port.model];
        !port.subnet.empty() && 3 * shared >= addressed)
      told.insert(&port);
  }
  return told;
}

bool same_slot(const PortView& a, const PortView& b) {
  return !a.pci_address.empty() && a.pci_address == b.pci_address && a.id.number == b.id.number;
}

// In servers of different makes, one or two addresses can be equal by chance.
bool same_layout(Ports a, Ports b) {
  if (a.size() > b.size()) std::swap(a, b);
  return std::ranges::all_of(a, [&](const PortView& x) {
    return std::ranges::any_of(b, [&](const PortView& y) { return same_slot(x, y); });
  });
}

size_t count_like(Ports ports, const PortView& port) {
  return std::ranges::count_if(ports, [&](const PortView& other) { return may_share_a_fabric(port, other); });
}

}  // namespace

RailMatch match_rails(Ports mine, Ports theirs) {
  RailMatcher matcher(mine, theirs);
  matcher.pair([](const PortView& a, const PortView& b) { return a.rail_declared && b.rail_declared; });
  const bool subnets_tell = matcher.pair([&](const PortView& a, const PortView& b) {
    return a.subnet == b.subnet && alone_in_subnet(a, mine) && alone_in_subnet(b, theirs);
  });
  if (matcher.done()) return std::move(matcher).result();
  std::set<const PortView*> told;
  if (subnets_tell) {
    told = told_by_subnet(mine, theirs);
    told.merge(told_by_subnet(theirs, mine));
  }
  const auto known_apart = [&](const PortView& a, const PortView& b) {
    return told.contains(&a) && told.contains(&b) && a.subnet != b.subnet;
  };
  if (same_layout(mine, theirs))
    matcher.pair([&](const PortView& a, const PortView& b) { return same_slot(a, b) && !known_apart(a, b); });
  matcher.pair([&](const PortView& a, const PortView& b) {
    return !known_apart(a, b) && count_like(mine, a) == count_like(theirs, b);
  });
  return std::move(matcher).result();
}

Attempt<std::optional<uint16_t>> choose_partition(const PortView& a, const PortView& b,
                                                  std::optional<uint16_t> wanted) {
  if (a.link_layer != LinkLayer::infiniband) return std::nullopt;
  if (a.pkeys.empty() || b.pkeys.empty()) return wanted;
  for (const uint16_t x : a.pkeys) {
    if (wanted && partition_of(x) != *wanted) continue;
    for (const uint16_t y : b.pkeys) {
      if (partition_of(x) == partition_of(y) && ((x | y) & kFullMember) != 0) return partition_of(x);
    }
  }
  return problem(Reason::address_mismatch, "the ports share no partition{} in which one is a full member",
                 wanted ? fmt::format(" {:#06x}", *wanted) : "");
}

}  // namespace fabricprobe
