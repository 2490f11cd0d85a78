#pragma once

#include <optional>

#include "probe/base/reason.hpp"
#include "probe/base/units.hpp"
#include "probe/hardware/counters.hpp"

namespace fabricprobe {

// Tells from a port's byte counters whether anything but this exporter has used it.
class TrafficWatch {
 public:
  // Drivers cache their counters for 10 ms, so a transfer's bytes can show this long after its end.
  static constexpr Duration kSettleTime = 15ms;
  // Port states are read at the same time, and a change must show within a second.
  static constexpr Duration kSampleInterval = 800ms;

  void sample(const std::optional<Traffic>& traffic, Rate line_rate, Time at);

  // What the port carries between these two calls is not judged.
  void own_transfer_begins(Time now);
  void own_transfer_ends(Time now, uint64_t bytes = 0);
  // Bytes that are the exporter's own and may show soon: a light probe, or the rest of a halted transfer.
  void excuse(uint64_t bytes, Time now);

  // Why the port must be left alone now, if it must.
  std::optional<Reason> occupied(Duration quiet_period, Time now, Duration first_watch = 10s) const;
  bool used_since(Time time) const { return last_used_ && *last_used_ >= time; }

 private:
  std::optional<Traffic> last_traffic_;
  Time last_sample_{};
  std::optional<Time> watched_since_;
  std::optional<Time> last_used_;

  int own_transfers_ = 0;
  Time own_from_{};
  Time own_until_{};
  int64_t own_unseen_ = 0;  // bytes that were moved, less those that the counters showed meanwhile
  uint64_t excused_ = 0;
  Time excused_until_{};
};

}  // namespace fabricprobe
