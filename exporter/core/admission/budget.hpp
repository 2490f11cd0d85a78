#pragma once

#include <vector>

#include "exporter/core/verdict/task.hpp"

namespace fabricprobe {

// Limits the time for which one port carries timed transfers. It counts over a sliding window, so that no
// minute holds more than its share: a full token bucket would allow twice that.
class Budget {
 public:
  static constexpr Duration kWindow = 60s;
  // Neither first attempts nor diagnosis can use up the other's share. Repeats on links get only part of
  // diagnosis's, because naming a port matters more.
  static constexpr double kFirstAttemptShare = 0.6;
  static constexpr double kDiagnosisShare = 0.6;
  static constexpr double kRepeatShare = 0.25;

  // `worst_case` is the transfer's deadline.
  bool allows(Purpose purpose, Duration worst_case, double max_duty, Time now);
  void charge(Purpose purpose, Duration used, Time now);

 private:
  struct Charge {
    Time at;
    Duration used;
    Purpose purpose;
  };

  std::vector<Charge> charges_;
};

}  // namespace fabricprobe
