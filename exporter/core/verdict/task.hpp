#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exporter/core/verdict/tuning.hpp"
#include "probe/base/operation.hpp"
#include "probe/hardware/port.hpp"
#include "probe/measure/trace.hpp"

namespace fabricprobe {

enum class Purpose : uint8_t {
  scheduled,
  stand_in,
  retest,       // of a port: with a witness, between witnesses, or on a sibling rail
  repeat,       // of a link
  check,        // for an operator, who draws the conclusions elsewhere
  survey,       // only a greeting, to learn which ports the peer has
  route_check,  // a burst between idle ports, over a route that jobs may be congesting
  spot_check,   // a burst in a gap of a job's traffic
  loss_count,
  cable_check,  // a trace, or a short probe over a route that has been traced
};
constexpr auto names_of(Purpose) {
  return names("scheduled", "stand_in", "retest", "repeat", "check", "survey", "route_check", "spot_check",
               "loss_count", "cable_check");
}

constexpr bool is_burst(Purpose purpose) {
  return purpose == Purpose::route_check || purpose == Purpose::spot_check;
}
constexpr bool has_light_probe(Purpose purpose) {
  return !is_burst(purpose) && purpose != Purpose::loss_count;
}
// Only a full probe gives a verdict on its link.
constexpr bool is_full_probe(Purpose purpose) {
  return has_light_probe(purpose) && purpose != Purpose::cable_check;
}
// A first attempt is one that no earlier result asked for, and so the only kind that is a fair sample.
constexpr bool is_first_attempt(Purpose purpose) {
  return is_full_probe(purpose) && purpose != Purpose::retest && purpose != Purpose::repeat;
}

struct TransferKind {
  Operation operation = Operation::write;
  Memory memory = Memory::host;

  auto operator<=>(const TransferKind&) const = default;
};

// An order to probe between two nodes. If the initiator is another node, that node is asked to do it.
struct Task {
  uint64_t id = 0;
  Purpose purpose = Purpose::scheduled;
  std::string initiator;
  std::string responder;
  // Ports of the initiator, and one of the responder. A side that is left open is found by its rail.
  std::vector<PortId> ports;
  std::optional<PortId> responder_port;
  size_t rail_shift = 0;                 // above 0, each port meets that of another rail
  std::optional<TransferKind> transfer;  // without one, light probes only
  uint32_t flow_label = 1;
  std::optional<Tuning> tuning;
  // The node whose operator asked for it with `status --probe`. Neither that node's pause nor a budget stops
  // it.
  std::string requester;
  // Every packet takes the route of `flow_label`, and the transfer is short.
  bool single_route = false;
  // In place of the probe, if the ports could take that now.
  std::optional<TracePlan> trace;
};

}  // namespace fabricprobe
