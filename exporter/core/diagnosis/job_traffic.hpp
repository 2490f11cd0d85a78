#pragma once

#include "exporter/core/diagnosis/thresholds.hpp"
#include "probe/base/operation.hpp"
#include "probe/hardware/counters.hpp"

namespace fabricprobe {

// A share of the expected rate, and when it was read.
struct Reading {
  double ratio = 0;
  Time at;
};

// What a port's byte counters tell of the job on it. A job that reaches the mark is a reading for free; one
// that does not may want no more.
class JobTraffic {
 public:
  // `full` is what the counters show at the expected rate.
  void sample(const Traffic& traffic, Rate full, double pass_ratio, Time at);

  const std::optional<Reading>& reading(Direction direction) const {
    return ways_[index_of(direction)].reading;
  }
  // Whether it has left no gap for a while, so that no transfer on its route could pass.
  bool steady(Time now) const { return gap_ && now > last_gap_ + kSteadyTime; }

 private:
  static constexpr Duration kSteadyTime = 20s;

  struct Window {
    Time from;
    uint64_t bytes = 0;
  };
  struct Way {
    std::optional<Window> window;
    std::optional<Reading> reading;
  };

  std::array<Way, 2> ways_;
  std::optional<Window> gap_;
  Time last_gap_{};
};

}  // namespace fabricprobe
