#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "exporter/core/sweep/check_results.hpp"
#include "exporter/core/sweep/plan.hpp"
#include "exporter/core/verdict/probe_result.hpp"

namespace fabricprobe {

// Saves time by running the rails and both directions of a pair at once. Other load can only lower a reading,
// so a pass stands, and whatever falls short is measured again alone.
class Crowding {
 public:
  Crowding(CheckResults& findings, std::span<const Participant> participants);

  // The meetings of one round that move that kind of data, as one step.
  SweepStep crowd(std::span<const SweepStep> round, TransferKind kind) const;
  // Takes out the results that the load of a crowded or tentative step may have spoilt.
  void sift(const SweepStep& step, std::span<std::vector<ProbeResult>> results);
  bool is_measured(const PlannedMeeting::Link& link) const { return measured_.contains(link.index); }

  // After the rest of the round has run alone. A host that keeps falling short gets fewer rails at once.
  void end_round();
  // Warns of the ports that pass alone, but not together.
  void conclude();

 private:
  enum class Outcome : uint8_t { stands, fell_short, other };
  // A link's first, in a crowded step.
  struct Try {
    Outcome outcome;
    bool all_rails;
    std::array<size_t, 2> participants;
  };
  struct Tally {
    uint32_t tries = 0;
    uint32_t only_alone = 0;
  };
  struct Host {
    uint32_t rails_at_once = 0;  // 0 once even the two directions of one rail are too much
    int bad_rounds = 0;          // in a row
    std::set<size_t> partners;   // the first few, with all rails at once
    std::map<uint8_t, Tally> ports;
  };

  CheckResults& findings_;
  std::span<const Participant> participants_;
  std::vector<Host> hosts_;
  // Of this round, by link.
  std::unordered_map<size_t, Try> tries_;
  std::unordered_set<size_t> measured_;
};

}  // namespace fabricprobe
