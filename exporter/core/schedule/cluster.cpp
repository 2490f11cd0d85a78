#include "exporter/core/schedule/cluster.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace fabricprobe {
namespace {

// By name alone, a node further away than this is too likely to be under another switch.
constexpr size_t kWitnessesByName = 4;
constexpr size_t kWitnessesInLeaf = 16;
// A node and two witnesses.
constexpr uint32_t kSmallestUsefulLeaf = 3;

size_t step(size_t position, size_t size, Side side, size_t distance) {
  return (side == Side::after ? position + distance : position + size - distance) % size;
}

std::vector<uint32_t> leaves_in(const Topology& topology, const Members& members) {
  std::vector<uint32_t> leaves;
  leaves.reserve(members.size());
  for (const auto& name : members.names()) {
    const auto leaf = topology.leaf_of(name);
    leaves.push_back(leaf ? *leaf + 1 : 0);
  }
  return leaves;
}

}  // namespace

Nearness::Nearness(const Members& members, const Topology& topology)
    : Nearness(leaves_in(topology, members)) {}

Nearness::Nearness(std::span<const uint32_t> leaves) : order_(leaves.size()), places_(leaves.size()) {
  // Those without a leaf come last.
  const auto leaf_of = [&](uint32_t node) { return leaves[node] - 1; };
  std::ranges::iota(order_, 0);
  std::ranges::stable_sort(order_, {}, leaf_of);

  for (uint32_t position = 0; position < order_.size(); ++position) {
    const auto leaf = leaves[order_[position]];
    const auto mates = std::ranges::equal_range(order_, leaf_of(order_[position]), {}, leaf_of);
    places_[order_[position]] = {.position = position,
                                 .leaf_begin = static_cast<uint32_t>(mates.begin() - order_.begin()),
                                 .leaf_size = leaf == 0 ? 0 : static_cast<uint32_t>(mates.size())};
  }
}

std::optional<size_t> Nearness::witness(size_t node, Side side, size_t rank) const {
  const auto& place = places_[node];
  const bool in_leaf = place.leaf_size >= kSmallestUsefulLeaf;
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

Cluster Cluster::with_leaves(const std::map<std::string, std::vector<uint32_t>>& by_rail) const {
  auto cluster = *this;
  for (auto [rail, leaves] : by_rail) {
    if (nearness(rail).knows_leaves()) continue;
    // Until enough of a leaf is known, the order of the names is the better guess.
    std::unordered_map<uint32_t, uint32_t> sizes;
    for (const auto leaf : leaves) ++sizes[leaf];
    std::ranges::replace_if(leaves, [&](uint32_t leaf) { return sizes[leaf] < kSmallestUsefulLeaf; }, 0);
    cluster.by_rail_.insert_or_assign(rail, Nearness(leaves));
  }
  return cluster;
}

const Nearness& Cluster::nearness(const std::string& rail) const {
  const auto found = by_rail_.find(rail);
  return found == by_rail_.end() ? usual_ : found->second;
}

}  // namespace fabricprobe
