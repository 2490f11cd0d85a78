#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "probe/base/result.hpp"

namespace fabricprobe {

// Which leaf switch each node is under.
class Topology {
 public:
  // Slurm's topology.conf, tree or block. `source` names the text in errors.
  static Result<Topology> parse(std::string_view text, std::string_view source);

  // Leaves count from 0, in the order they were added. A node is found by its full or its short name.
  std::optional<uint32_t> leaf_of(std::string_view node) const;
  bool empty() const { return leaves_.empty(); }

  bool operator==(const Topology&) const = default;

 private:
  friend class TopologyBuilder;

  std::unordered_map<std::string, uint32_t> leaves_;
  // For the nodes listed by full name. Nothing where two domains put one short name under different leaves.
  std::unordered_map<std::string, std::optional<uint32_t>> leaves_by_short_name_;
};

}  // namespace fabricprobe
