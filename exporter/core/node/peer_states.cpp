#include "exporter/core/node/peer_states.hpp"

namespace fabricprobe {

PeerState PeerState::of(const NodeView& peer, Time now) {
  PeerState state{now, peer.paused ? std::optional(Reason::paused) : std::nullopt};
  for (const auto& port : peer.ports) {
    if (port.condition) {
      state.ports.push_back(
          {port.rail, fmt::format("{} {}", to_string(port.id), name_of(port.condition->reason))});
      continue;
    }
    for (size_t i = 0; i < Ability::kCount; ++i) {
      const Ability ability(i);
      if (port.health.standing(ability) != Standing::faulted) continue;
      state.ports.push_back({port.rail, ability.timed() ? fmt::format("{} fails on {}", to_string(port.id),
                                                                      name_of(ability.direction()))
                                                        : to_string(port.id) + " cannot be reached"});
    }
  }
  return state;
}

}  // namespace fabricprobe
