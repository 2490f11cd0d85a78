#pragma once

#include "exporter/core/diagnosis/fault.hpp"
#include "exporter/core/diagnosis/job_traffic.hpp"

namespace fabricprobe {

// The spot checks of one port in one direction, since it last passed anything.
class SpotRecord {
 public:
  void add(const ProbeResult& result, Role role, Time now);
  // By a spot check, a full transfer or a job's traffic.
  void passed(Time now);

  const std::optional<Reading>& reading() const { return reading_; }
  std::optional<Time> last_pass() const { return last_pass_; }
  // Since its first low one.
  std::optional<Time> suspect_since() const { return suspect_since_; }
  bool low_with_several_peers() const { return evidence_.peers.size() > 1; }
  // Further ones at short intervals would tell no more.
  bool exhausted() const { return lows_ >= 2 * kThresholds.low_spot_checks; }
  // Whether enough have been low, with that many witnesses that pass with others.
  bool low_with(size_t witnesses) const {
    return lows_ >= kThresholds.low_spot_checks && witnesses_.size() >= witnesses;
  }
  const Evidence& evidence() const { return evidence_; }

 private:
  std::optional<Reading> reading_;
  std::optional<Time> last_pass_;
  std::optional<Time> suspect_since_;
  int lows_ = 0;
  std::vector<std::string> witnesses_;
  Evidence evidence_;
};

}  // namespace fabricprobe
