#pragma once

#include <map>

#include "exporter/core/sweep/check_results.hpp"
#include "exporter/core/sweep/plan.hpp"
#include "exporter/core/sweep/switch_graph.hpp"
#include "exporter/core/verdict/probe_result.hpp"
#include "probe/base/random.hpp"

namespace fabricprobe {

// Which ports and which cables between switches a check has measured, and how to reach the rest.
class Coverage {
 public:
  // A probe that is to take one cable, and the search for a flow label that does.
  struct Aim {
    PlannedMeeting meeting;
    TracePlan search;
  };

  Coverage(CheckResults& findings, std::span<const Participant> participants,
           std::shared_ptr<const SwitchAddresses> switches, uint64_t seed);

  // While a known cable has not been taken: the traces that tell which ones a meeting's probes took.
  std::vector<Task> traces_after(std::span<const ProbeResult> results) const;
  void record_route(const Hops& hops);

  // Cuts a round down to the links of ports that have not passed yet, and of hosts that have had no partner.
  void keep_what_is_lacking(std::vector<SweepStep>& round) const;
  // Traces to a host far off, from the ports that have passed both ways and whose leaves are not known yet.
  std::vector<PlannedMeeting> scouts(const std::optional<TransferKind>& kind);
  void record_leaves(const PlannedMeeting& scout, std::span<const ProbeResult> traces);
  // One round of probes at the cables that are left. In it, a port sends once and receives once.
  std::vector<Aim> next_aims(const std::optional<TransferKind>& kind);
  // Adds to the findings the cables that no probe took, and the ports that were down at both ends of every
  // pair.
  void list_missed(const std::optional<TransferKind>& kind);

 private:
  using Switch = SwitchGraph::Switch;
  struct Seat {
    size_t participant;
    uint8_t port;

    auto operator<=>(const Seat&) const = default;
  };
  // The ports under one leaf that are free in this round.
  struct Leaf {
    std::vector<Seat> senders;
    std::vector<Seat> receivers;
  };
  struct Round {
    std::map<Switch, Leaf> leaves;
    std::vector<bool> wanted;  // by way
  };

  // Each port, kind of transfer and role that has passed.
  using Passes = std::set<std::tuple<uint32_t, uint8_t, std::optional<TransferKind>, Role>>;

  Passes passes() const;
  bool is_complete() const { return findings_.directions_covered.size() == findings_.cable_directions; }
  bool is_covered(const SwitchGraph::Way& way) const {
    return findings_.directions_covered.contains(way.address);
  }
  std::optional<Aim> aim_at(uint32_t way, Round& round);
  std::optional<Switch> destination(Switch source, uint32_t way, Round& round);

  CheckResults& findings_;
  std::span<const Participant> participants_;
  std::shared_ptr<const SwitchAddresses> switches_;
  SwitchGraph graph_;
  Random random_;
  std::map<Seat, Switch> leaf_of_;
  std::vector<uint8_t> aims_;  // so far, by way
};

}  // namespace fabricprobe
