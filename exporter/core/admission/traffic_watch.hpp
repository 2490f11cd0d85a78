#pragma once

#include <array>
#include <optional>

#include "probe/base/reason.hpp"
#include "probe/base/units.hpp"
#include "probe/hardware/counters.hpp"

namespace fabricprobe {

// Tells from a cable's byte counters whether anything but this exporter has used it.
class TrafficWatch {
 public:
  // Drivers cache their counters for 10 ms, so a transfer's bytes can show this long after its end.
  static constexpr Duration kSettleTime = 15ms;
  // Some update them only once a second.
  static constexpr Duration kLateSettleTime = 1200ms;
  // Port states are read at the same time, and a change must show within a second.
  static constexpr Duration kSampleInterval = 800ms;

  void sample(const std::optional<Traffic>& traffic, Rate line_rate, Time at);

  // What the cable carries between these two calls is not judged.
  void own_transfer_begins(Time now);
  void own_transfer_ends(Time now, uint64_t bytes = 0);
  // Bytes that are the exporter's own and may show soon: a light probe, or the rest of a halted transfer.
  void excuse(uint64_t bytes, Time now);
  // Until then, the exporter sends at this pace beside whatever else there is.
  void excuse(Rate pace, Time until);
  // After the first sample that follows a burst of that size: whether other traffic came with it.
  bool met_other_traffic(uint64_t bytes);
  // Whether the exporter's own bytes have been seen to show late.
  bool counts_late() const { return counts_late_; }
  // Whether all of them have shown by now.
  bool settled(Time now) const;

  // Until then, traffic may be an agent's of `check`. It keeps this exporter off the cable like any other,
  // but is not passed on as a job's.
  void expect_agent(Time until) { agent_until_ = until; }
  std::optional<Time> last_job() const { return last_job_; }
  void note_job(Time at) { last_used_ = last_job_ = std::max(last_used_.value_or(at), at); }

  // Why the cable must be left alone now, if it must.
  std::optional<Reason> occupied(Duration quiet_period, Time now, Duration first_watch = 10s) const;
  bool used_since(Time time) const { return last_used_ && *last_used_ >= time; }

 private:
  // One pair of counters. The exporter's own bytes may show in each pair, at different times.
  struct Meter {
    int64_t own_unseen = 0;  // bytes that were moved, less those that the counters showed meanwhile
    uint64_t excused = 0;
    Time excused_until{};

    // Of `moved` bytes since `from`, takes those that may be the exporter's own.
    uint64_t take_own(uint64_t moved, Time from, Time own_until);
  };

  std::optional<Traffic> last_traffic_;
  Time last_sample_{};
  std::optional<Time> watched_since_;
  std::optional<Time> last_used_;
  std::optional<Time> last_job_;
  Time agent_until_{};

  int own_transfers_ = 0;
  bool overlapped_ = false;
  Time own_from_{};
  Time own_until_{};
  std::array<Meter, 2> meters_;  // of RDMA, and of the netdev
  bool counts_late_ = false;
  Rate own_pace_;
  Time paced_until_{};
};

}  // namespace fabricprobe
