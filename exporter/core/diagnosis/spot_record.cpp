#include "exporter/core/diagnosis/spot_record.hpp"

namespace fabricprobe {

void SpotRecord::add(const ProbeResult& result, Role role, Time now) {
  const auto& peer = result.ends[other(role)];
  if (!result.ratio() || (result.failed() && peer.health.explains(result.ability(other(role))))) return;
  // A low one with a peer that is in doubt itself may be that peer's reading.
  if (result.passed() || peer.passes_lately) reading_ = {*result.ratio(), now};
  if (result.passed()) return passed(now);

  suspect_since_ = suspect_since_.value_or(now);
  ++lows_;
  // Other load can only lower a reading, so the highest is the port's.
  const auto highest = std::max(evidence_.measured, result.bandwidth);
  evidence_.add(result, role);
  evidence_.measured = highest;
  if (peer.passes_lately && witnesses_.size() < kThresholds.low_spot_checks &&
      !std::ranges::contains(witnesses_, peer.node))
    witnesses_.push_back(peer.node);
}

void SpotRecord::passed(Time now) {
  last_pass_ = now;
  if (!suspect_since_) return;
  suspect_since_.reset();
  lows_ = 0;
  witnesses_.clear();
  evidence_ = {};
}

}  // namespace fabricprobe
