#pragma once

#include <algorithm>
#include <array>

#include "exporter/core/diagnosis/thresholds.hpp"
#include "exporter/core/verdict/usual.hpp"

namespace fabricprobe {

// What a port reads in one direction when nothing else holds it back, beside what its like on the rail do.
class Level {
 public:
  void add(double ratio, double pass_ratio) {
    if (ratio < pass_ratio - kThresholds.near_the_mark) return;
    ratios_[count_++ % ratios_.size()] = static_cast<float>(ratio);
    if (count_ < ratios_.size() / 2 || count_ % 8 != 0) return;
    // A reading is that of the slower end, so the upper quartile is the port's own.
    auto sorted = ratios_;
    const auto known = std::min(count_, ratios_.size());
    std::sort(sorted.begin(), sorted.begin() + static_cast<ptrdiff_t>(known));
    own_ = sorted[known * 3 / 4];
    usual_ = peers_.size() >= 2 ? *peers_.median() : 0;
    const double gap = below_peers_ ? kThresholds.below_peers / 2 : kThresholds.below_peers;
    below_peers_ = known == ratios_.size() && own_ < usual_ * (1 - gap);
  }
  void forget_readings() {
    count_ = 0;
    own_ = 0;
    below_peers_ = false;
  }
  void add_peer(const std::string& peer, float level) {
    if (level > 0) peers_.add(peer, level);
  }

  // 0 until it has enough readings.
  float own() const { return own_; }
  float usual() const { return usual_; }
  bool below_peers() const { return below_peers_; }

 private:
  std::array<float, kThresholds.long_run> ratios_{};
  size_t count_ = 0;
  float own_ = 0;
  float usual_ = 0;
  RecentByPeer<float, 31> peers_;  // with fewer, their median wanders, and the warning comes and goes
  bool below_peers_ = false;
};

}  // namespace fabricprobe
