#include "exporter/core/diagnosis/job_traffic.hpp"

namespace fabricprobe {
namespace {

// Some drivers update their counters once a second, so a window may show this much more or less.
constexpr Duration kCounterLag = 1s;
constexpr Duration kShortestWindow = 10s;
constexpr Duration kLongestWindow = 1min;

}  // namespace

void JobTraffic::sample(const Traffic& traffic, Rate full, double pass_ratio, Time at) {
  const std::array counters{traffic.transmitted, traffic.received};
  for (size_t i = 0; i < ways_.size(); ++i) {
    auto& [window, reading] = ways_[i];
    if (window && counters[i] >= window->bytes) {
      const auto span = at - window->from;
      const auto ratio_in = [&](Duration time) { return Rate::of(counters[i] - window->bytes, time) / full; };
      const bool proven = span >= kShortestWindow && ratio_in(span + kCounterLag) >= pass_ratio;
      // More than the cable can carry has turned round in the NIC.
      if (proven && ratio_in(span + kCounterLag) <= 1) reading = {std::min(ratio_in(span), 1.0), at};
      const bool may_yet = span <= kCounterLag || ratio_in(span - kCounterLag) >= pass_ratio;
      if (!proven && may_yet && span < kLongestWindow) continue;
    }
    window = {at, counters[i]};
  }

  const auto bytes = std::max(traffic.transmitted, traffic.received);
  if (gap_ && at <= gap_->from + kCounterLag) return;
  // What a job must leave for a transfer to pass.
  if (!gap_ || bytes < gap_->bytes ||
      Rate::of(bytes - gap_->bytes, at - gap_->from) < full * (1 - pass_ratio))
    last_gap_ = at;
  gap_ = {at, bytes};
}

}  // namespace fabricprobe
