#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exporter/config/hosts/members.hpp"
#include "exporter/config/hosts/topology.hpp"
#include "probe/base/names.hpp"

namespace fabricprobe {

enum class Side : uint8_t { before, after };
constexpr auto names_of(Side) { return names("before", "after"); }
constexpr Side other(Side side) { return side == Side::before ? Side::after : Side::before; }

// Which members are near each other on one rail: by leaf switch where that is known, else by name.
class Nearness {
 public:
  // With a number for each member's leaf, or 0 where that is not known.
  explicit Nearness(std::span<const uint32_t> leaves);
  Nearness(const Members& members, const Topology& topology);

  // Candidates for a witness on one side of `node`, nearest first; nothing past the last one that is near.
  std::optional<size_t> witness(size_t node, Side side, size_t rank) const;
  // All other members in turn, nearest first. Ranks past the last begin again.
  size_t outward(size_t node, size_t rank) const;
  bool share_a_leaf(size_t a, size_t b) const;
  bool knows_leaves() const { return !order_.empty() && places_[order_.front()].leaf_size > 0; }

 private:
  struct Place {
    uint32_t position = 0;  // in order_
    uint32_t leaf_begin = 0;
    uint32_t leaf_size = 0;  // 0 if the topology does not list the node
  };

  std::vector<uint32_t> order_;
  std::vector<Place> places_;
};

// The members and how they are wired. Immutable, and replaced whole on a change.
class Cluster {
 public:
  explicit Cluster(Members members, const Topology& topology = {},
                   const std::map<std::string, Topology>& rail_topologies = {});

  // With the leaves that have been learnt, on the rails for which no topology is declared.
  Cluster with_leaves(const std::map<std::string, std::vector<uint32_t>>& by_rail) const;

  const Members& members() const { return members_; }
  const Nearness& nearness(const std::string& rail = {}) const;

 private:
  Members members_;
  Nearness usual_;
  std::map<std::string, Nearness> by_rail_;
};

}  // namespace fabricprobe
