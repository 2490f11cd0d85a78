#include "exporter/core/node/leaf_election.hpp"

namespace fabricprobe {
namespace {

constexpr int kElectionSlots = 6;
// Until a tournament has told every leaf, the names just before this one are the best guess.
constexpr size_t kGuessedMates = 4;

}  // namespace

std::optional<Task> LeafElection::due(const Membership& membership, std::span<const LocalPort> ports,
                                      const Wiring& wiring, Duration slot, Time now) {
  if (task_ != 0) return std::nullopt;
  const size_t self = membership.index.value_or(0);
  if (unclaimed_.empty() && now >= next_round_) {
    for (const auto& port : ports) {
      if (port.view.can_read_leaf) unclaimed_.insert(*port.view.leaf);
    }
    if (!unclaimed_.empty()) next_round_ = now + kElectionSlots * slot;
    last_greeted_ = self;
  }
  if (unclaimed_.empty()) return std::nullopt;
  for (last_greeted_ = std::min(last_greeted_, self); last_greeted_ > 0;) {
    const auto member = --last_greeted_;
    const auto may_be_mate = [&](const LocalPort& port) {
      if (!port.view.can_read_leaf || !unclaimed_.contains(*port.view.leaf)) return false;
      const auto leaf = wiring.leaf_of(member, port.view.rail);
      return leaf ? leaf == port.view.leaf : member + kGuessedMates >= self;
    };
    if (std::ranges::any_of(ports, may_be_mate))
      return Task{.purpose = Purpose::survey,
                  .initiator = membership.name,
                  .responder = membership.cluster->members()[member]};
  }
  elected_ = std::exchange(unclaimed_, {});
  return std::nullopt;
}

void LeafElection::met(std::span<const PortView> theirs, bool is_earlier) {
  for (const auto& port : theirs) {
    if (!is_earlier || !port.can_read_leaf || !port.leaf) continue;
    unclaimed_.erase(*port.leaf);
    elected_.erase(*port.leaf);
  }
}

}  // namespace fabricprobe
