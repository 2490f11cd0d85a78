#pragma once

#include <gmock/gmock.h>

#include "exporter/core/sweep/sweep_judge.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {

// n0, n1 and so on, each with one dual-port card.
inline std::vector<Participant> made_up_hosts(uint32_t count) {
  std::vector<Participant> hosts;
  for (uint32_t i = 0; i < count; ++i) {
    TestNode node(fmt::format("n{}", i), "probe: {quiet_period: 0}");
    node.ports[1].port.pci_address = "0000:10:00.1";
    hosts.push_back({.host = i, .view = node.scan().view(), .ports = {0, 1}});
  }
  return hosts;
}

inline SweepPlan plan_for(std::vector<Participant> hosts, SweepShape shape) {
  shape.kinds = {TransferKind()};
  return SweepPlan::make(std::move(hosts), std::move(shape)).value();
}

}  // namespace fabricprobe
