#include "exporter/core/schedule/cluster.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace fabricprobe {
namespace {

// By name alone, a node further away than this is too likely to be under another switch.
constexpr size_t kWitnessesByName = 4;
constexpr size_t kWitnessesInLeaf = 16;
constexpr uint32_t kNoLeaf = std::numeric_limits<uint32_t>::max();

size_t step(size_t position, size_t size, Side side, size_t distance) {
  return (side == Side::after ? position + distance : position + size - distance) % size;
}

}  // namespace

Nearness::Nearness(const Members& members, const Topology& topology)
    : order_(members.size()), places_(members.size()) {
  std::vector<uint32_t> leaves;
  leaves.reserve(members.size());
  for (const auto& name : members.names()) leaves.push_back(topology.leaf_of(name).value_or(kNoLeaf));
  const auto leaf_of = [&](uint32_t node) { return leaves[node]; };
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, leaf_of);

  for (uint32_t position = 0; position < order_.size(); ++position) {
    const auto leaf = leaves[order_[position]];
    const auto mates = std::ranges::equal_range(order_, leaf, {}, leaf_of);
    places_[order_[position]] = {.position = position,
                                 .leaf_begin = static_cast<uint32_t>(mates.begin() - order_.begin()),
                                 .leaf_size = leaf == kNoLeaf ? 0 : static_cast<uint32_t>(mates.size())};
  }
}

std::optional<size_t> Nearness::witness(size_t node, Side side, size_t rank) const {
  const auto& place = places_[node];
  const bool in_leaf = place.leaf_size >= 3;
  const size_t begin = in_leaf ? place.leaf_begin : 0;
  const size_t size = in_leaf ? place.leaf_size : order_.size();
  if (rank >= std::min(size - 1, in_leaf ? kWitnessesInLeaf : kWitnessesByName)) return std::nullopt;
  return order_[begin + step(place.position - begin, size, side, rank + 1)];
}

size_t Nearness::outward(size_t node, size_t rank) const {
  rank %= order_.size() - 1;
  return order_[step(places_[node].position, order_.size(), rank % 2 == 0 ? Side::after : Side::before,
                     rank / 2 + 1)];
}

bool Nearness::share_a_leaf(size_t a, size_t b) const {
  return places_[a].leaf_size > 0 && places_[a].leaf_begin == places_[b].leaf_begin;
}

Cluster::Cluster(Members members, const Topology& topology,
                 const std::map<std::string, Topology>& rail_topologies)
    : members_(std::move(members)), usual_(members_, topology) {
  for (const auto& [rail, wiring] : rail_topologies) by_rail_.try_emplace(rail, members_, wiring);
}

const Nearness& Cluster::nearness(const std::string& rail) const {
  const auto found = by_rail_.find(rail);
  return found == by_rail_.end() ? usual_ : found->second;
}

}  // namespace fabricprobe
