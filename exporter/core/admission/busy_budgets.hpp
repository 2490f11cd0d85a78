#pragma once

#include <optional>

#include "probe/base/units.hpp"

// The limits on what may touch a port while a job uses it.

namespace fabricprobe {

// One port's part of the fleet's time for spot checks. A synchronous job waits for its slowest port, so
// their harm adds up over the whole fleet.
class SpotBudget {
 public:
  static constexpr double kFleetShare = 0.005;
  static constexpr Duration kLeastInterval = 1min;

  void configure(size_t ports_in_fleet, Duration burst) {
    time_per_charge_ = static_cast<double>(ports_in_fleet) / kFleetShare;
    burst_ = burst;
  }
  // Between the routine checks of a port. They then take little over half of the share, which leaves room
  // for retests.
  Duration interval() const { return std::max(kLeastInterval, scaled(burst_, time_per_charge_)); }

  // A suspect may run one inquiry ahead of its share, and then waits for that much longer.
  bool allows(Time now, bool suspect) const {
    if (now < backs_off_until_) return false;
    if (suspect) return paid_at_ <= now + scaled(burst_, time_per_charge_ * kBurstsOfAnInquiry);
    return paid_at_ <= now && (!last_ || now >= *last_ + kLeastInterval);
  }
  std::optional<Time> last() const { return last_; }

  // Each of the two ports pays half.
  void charge(Duration time, Time now) {
    paid_at_ = std::max(paid_at_, now) + scaled(time, time_per_charge_ / 2);
    last_ = now;
  }
  void met_a_job(bool congested, Time now) {
    charge(kSlowedJob, now);
    if (congested) backs_off_until_ = now + kBackOff;
  }

 private:
  static constexpr double kBurstsOfAnInquiry = 8;
  // Congestion control can hold a job back for this long after a burst.
  static constexpr Duration kSlowedJob = 5ms;
  static constexpr Duration kBackOff = 10min;

  double time_per_charge_ = 0;
  Duration burst_{};
  Time paid_at_{};
  Time backs_off_until_{};
  std::optional<Time> last_;
};

// One count of lost packets at a time, and in the long run for a quarter of the time. At their pace, that
// is 0.25% of the line.
class CountBudget {
 public:
  bool begin(Duration length, Time now) {
    if (counting_ || paid_at_ > now + kCredit) return false;
    paid_at_ = std::max(paid_at_, now) + 4 * length;
    return counting_ = true;
  }
  void end() { counting_ = false; }

 private:
  static constexpr Duration kCredit = 10min;

  bool counting_ = false;
  Time paid_at_{};
};

}  // namespace fabricprobe
