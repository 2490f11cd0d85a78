#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probe/base/reason.hpp"
#include "probe/hardware/gid.hpp"

namespace fabricprobe {

// The address that each router of a route answered from, in order. Empty for one that did not answer.
using Hops = std::vector<std::string>;
constexpr size_t kMostHops = 9;

struct TracePlan {
  // Above 0, other flow labels are tried in turn, until one is answered from `address` at this index.
  size_t hop = 0;
  std::string address;
  bool asks_twice = true;  // a router that is silent, after a second, since its ICMP limit may be the cause
};

struct TraceOrder {
  Gid from;
  Address to{};
  int traffic_class = 0;
  uint32_t flow_label = 1;
  TracePlan plan;
};

struct Trace {
  uint32_t flow_label = 1;  // the last one tried, if none was found
  Hops hops;
};

// The route of a RoCE v2 flow, from UDP packets with its ports that expire before the far NIC. It needs no
// privilege, and blocks for up to a few seconds.
Attempt<Trace> trace_route(const TraceOrder& order);

}  // namespace fabricprobe
