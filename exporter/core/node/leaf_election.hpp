#pragma once

#include "exporter/core/node/wiring.hpp"

namespace fabricprobe {

// Under each InfiniBand leaf, the first live node by name reads the uplinks. So a node reads them if it
// greets the earlier ones and none of them can.
class LeafElection {
 public:
  // One greeting at a time.
  std::optional<Task> due(const Membership& membership, std::span<const LocalPort> ports,
                          const Wiring& wiring, Duration slot, Time now);
  void met(std::span<const PortView> theirs, bool is_earlier);
  bool returns(uint64_t task) { return task_ == task && std::exchange(task_, 0) != 0; }
  void launched(uint64_t task) { task_ = task; }

  bool reads(const LocalPort& port) const {
    return port.view.can_read_leaf && elected_.contains(*port.view.leaf);
  }

 private:
  std::set<uint32_t> elected_;
  std::set<uint32_t> unclaimed_;  // in this round so far
  size_t last_greeted_ = 0;
  uint64_t task_ = 0;
  Time next_round_{};
};

}  // namespace fabricprobe
