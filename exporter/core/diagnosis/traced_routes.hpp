#pragma once

#include <span>

#include "exporter/core/diagnosis/link_table.hpp"
#include "exporter/core/diagnosis/thresholds.hpp"

namespace fabricprobe {

// One flow label to one peer: the route that it takes, and what probes on it have read.
struct TracedRoute {
  LinkKey link;
  uint32_t flow_label = 0;
  Hops hops;
  std::string peer_gateway;

  bool passed = false;
  int passes = 0;
  int lows = 0;
  int misses = 0;  // probes that told nothing
  int resent = 0;
  bool congested = false;
  std::vector<float> ratios;  // of the low readings

  bool fails() const { return !passed && lows >= (congested ? kThresholds.lows_of_a_congested_route : 1); }
  // Whether it takes the link by which `other` comes to its router number `hop`.
  bool shares(const TracedRoute& other, size_t hop) const;
};

// The hop of the first route that accounts for which of the others fail. Nothing while another hop, this
// node's port or the peer's could still do so.
std::optional<size_t> failing_hop(std::span<const TracedRoute> routes);

}  // namespace fabricprobe
