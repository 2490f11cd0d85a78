#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "exporter/config/hosts/host_set.hpp"
#include "exporter/config/hosts/topology.hpp"

namespace fabricprobe {

// Checks the switches or blocks of a topology file, in either format, and places their nodes.
class TopologyBuilder {
 public:
  struct Switch {
    std::string_view name;
    std::string_view nodes;     // a hostlist, if it is a leaf
    std::string_view children;  // the switches below it, if it is not
    size_t scope = 0;           // within which its name must be unique
  };

  // A node under several leaves keeps the one that was added first.
  Result<void> add(const Switch& added);
  Topology finish() { return std::move(topology_); }

 private:
  void place(const std::string& node, uint32_t leaf);

  Topology topology_;
  HostSet nodes_;
  std::set<std::pair<size_t, std::string>> names_;
  uint32_t leaf_count_ = 0;
};

}  // namespace fabricprobe
