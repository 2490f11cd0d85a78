#include "exporter/core/sweep/switch_graph.hpp"

#include <deque>

#include "probe/base/text.hpp"

namespace fabricprobe {

SwitchGraph::SwitchGraph(const SwitchAddresses& addresses) {
  std::unordered_map<std::string, Switch> numbers;
  const auto number_of = [&](const SwitchPort& port) {
    return numbers.try_emplace(lower(port.name), numbers.size()).first->second;
  };
  for (auto& address : addresses.all()) {
    const auto place = *addresses.find(address);
    if (place.here.port.empty()) continue;
    by_address_[address] = ways_.size();
    ways_.push_back({number_of(place.there), number_of(place.here), std::move(address)});
  }
  ways_from_.resize(numbers.size());
  reaches_.resize(numbers.size());
  for (uint32_t way = 0; way < ways_.size(); ++way) ways_from_[ways_[way].from].push_back(way);
}

std::optional<uint32_t> SwitchGraph::way_to(const std::string& address) const {
  const auto found = by_address_.find(address);
  return found == by_address_.end() ? std::nullopt : std::optional(found->second);
}

const std::vector<SwitchGraph::Reach>& SwitchGraph::reach_from(Switch origin) {
  auto& reach = reaches_[origin];
  if (!reach.empty()) return reach;
  reach.resize(ways_from_.size());
  reach[origin].cables = 0;
  for (std::deque waiting{origin}; !waiting.empty(); waiting.pop_front()) {
    for (const auto way : ways_from_[waiting.front()]) {
      const auto next = ways_[way].to;
      if (reach[next].cables != Reach::kNever) continue;
      reach[next] = {static_cast<uint16_t>(reach[waiting.front()].cables + 1), way};
      waiting.push_back(next);
    }
  }
  return reach;
}

}  // namespace fabricprobe
