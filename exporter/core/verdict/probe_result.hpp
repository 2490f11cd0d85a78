#pragma once

#include <algorithm>
#include "exporter/core/verdict/task.hpp"
#include "exporter/core/verdict/view.hpp"
#include "probe/measure/endpoint.hpp"

namespace fabricprobe {

constexpr Role other(Role role) { return role == Role::initiator ? Role::responder : Role::initiator; }

struct ProbeEnd {
  std::string node;
  PortId port;  // without a device if the node was never reached
  PortHealth health;
  uint32_t kind = 0;
  bool passes_lately = false;
  std::optional<PacketCount> counted;  // of the packets sent to this end
  std::string gateway;
};

// The verdict on one link in one meeting. Both ends learn it.
struct ProbeResult {
  Purpose purpose = Purpose::scheduled;
  EnumMap<Role, ProbeEnd> ends;
  std::string rail;
  std::optional<TransferKind> transfer;  // as the task asked
  uint32_t flow_label = 0;

  std::optional<Problem> problem;  // none for a pass
  std::optional<Role> caused_by;   // for a skip that one end asked for

  bool reached = false;  // the light probe passed
  bool partly_reached = false;
  Direction light_direction = Direction::both;  // of a light failure, seen from the initiator
  std::optional<Duration> latency;
  std::optional<Rate> bandwidth;
  std::optional<Rate> expected;
  double pass_ratio = 0;    // the share of `expected` that passes
  bool pcie_bound = false;  // a PCIe link, and not the wire, sets `expected`
  uint64_t bytes = 0;
  bool beside_job = false;   // a job used one of the two ports meanwhile
  bool congested = false;    // the fabric signalled congestion meanwhile
  bool steady_jobs = false;  // jobs that leave no gaps run on this rail

  bool resent = false;  // in a transfer that fell short
  bool routed = false;  // its flow label picks one route, and that can be traced
  Hops hops;            // of a trace

  bool lost_packets() const {
    return std::ranges::any_of(ends.items,
                               [](const ProbeEnd& end) { return end.counted && end.counted->lost > 0; });
  }
  bool passed() const { return !problem; }
  bool skipped() const { return problem && is_skip(problem->reason); }
  bool failed() const { return problem && !skipped(); }
  bool has(Reason reason) const { return problem && problem->reason == reason; }

  std::optional<double> ratio() const {
    return bandwidth && expected ? std::optional(*bandwidth / *expected) : std::nullopt;
  }

  // What the verdict is about, at one end.
  Ability ability(Role role) const {
    const auto ability = Ability::at_initiator(reached ? transfer : std::nullopt);
    return role == Role::initiator ? ability : ability.mirrored();
  }
};

}  // namespace fabricprobe
