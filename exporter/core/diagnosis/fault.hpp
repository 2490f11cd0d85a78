#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "exporter/core/diagnosis/cable.hpp"
#include "exporter/core/diagnosis/thresholds.hpp"
#include "exporter/core/verdict/probe_result.hpp"
#include "probe/hardware/counters.hpp"

namespace fabricprobe {

enum class Blame : uint8_t { local, peer, path, switch_, unknown };
constexpr auto names_of(Blame) { return names("local", "peer", "path", "switch", "unknown"); }

struct Evidence {
  std::optional<Rate> measured;
  std::optional<Rate> expected;
  std::vector<std::string> peers;
  std::vector<uint32_t> flow_labels;
  std::string detail;  // such as the completion status
  std::map<Counter, uint64_t> counters_moved;

  // Adds a failed probe, in which `role` is the end under suspicion.
  void add(const ProbeResult& result, Role role);
};

// One finding: a confirmed fault of a port, of one link from it or of the whole host, or a warning.
struct Fault {
  PortId port;  // without a device for the host, and for a port that was never seen
  std::string rail;
  bool warning = false;  // worth a ticket, but no proof that a part is broken
  Reason reason = Reason::slow;
  Direction direction = Direction::both;
  Blame blame = Blame::local;
  std::optional<TransferKind> transfer;  // that shows it
  std::string peer;                      // for a link
  PortId peer_port;
  bool loopback = false;  // the peer is the node itself
  Time since;
  Evidence evidence;
  std::optional<SwitchPort> neighbor;  // of `port`
  bool widespread = false;             // most of the fleet has the same, so draining nodes would cure nothing
  std::optional<Cable> cable;          // between two switches, as seen through `port`

  // Whether this node's own part is broken, so that jobs should stay off it.
  bool drains() const { return !warning && !of_link(); }
  bool of_link() const { return !peer.empty() || cable; }
  bool of_host() const { return port.device.empty() && reason != Reason::port_missing; }
};

// The role in which a port repeats the transfer that showed its fault.
inline Role role_that_shows(const Fault& fault) {
  return !fault.transfer || initiator_direction(fault.transfer->operation) == fault.direction
             ? Role::initiator
             : Role::responder;
}

struct FaultEvent {
  bool raised = true;
  Fault fault;
};

// If copies between host and GPU are slow too, it is the GPU's own slot, and not its way to the NIC.
inline void name_gpu_part(Fault& fault, bool slot_is_slow) {
  if (fault.reason == Reason::gpu_path && slot_is_slow) fault.reason = Reason::gpu_slot;
}

// Adds those of `more` whose port and reason `findings` does not have yet.
void add_new_findings(std::vector<Fault>& findings, const std::vector<Fault>& more);

// One line each, for people: what is wrong, and what to do about it.
std::string describe(const Fault& fault);
std::string_view next_step(const Fault& fault);

}  // namespace fabricprobe
