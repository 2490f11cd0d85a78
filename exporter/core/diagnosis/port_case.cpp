#include "exporter/core/diagnosis/port_case.hpp"

#include <cmath>

namespace fabricprobe {
namespace {

double share_above_mark(const ProbeResult& pass) {
  return (pass.ratio().value_or(1) - pass.pass_ratio) / std::max(1 - pass.pass_ratio, 0.01);
}

}  // namespace

void NearMark::Average::add(const Average& more) {
  if (more.count == 0) return;
  value += (more.value - value) * static_cast<float>(more.count) / static_cast<float>(count + more.count);
  count = std::min(count + more.count, kThresholds.long_run);
}

void NearMark::failed(double ratio, double pass_ratio) {
  std::ranges::rotate(lows_, lows_.end() - 1);
  lows_.front() = static_cast<float>(ratio);
  if (!is_near(ratio, pass_ratio)) return;
  // What came before a long run of passes, or far below the mark, was another state of the port.
  if (run_.count == kThresholds.long_run || !is_near(before_.value, pass_ratio)) before_ = run_ = {};
  before_.add(std::exchange(run_, {}));
  before_.add({static_cast<float>(ratio), 1});
}

void NearMark::passed(double ratio) {
  if (before_.count > 0) run_.add({static_cast<float>(ratio), 1});
}

bool NearMark::is_noise(const ProbeResult& failure) const {
  return failure.ratio() > failure.pass_ratio - kThresholds.noise && before_.value >= failure.pass_ratio;
}

bool NearMark::is_outlier(const ProbeResult& failure) const {
  return failure.ratio() && applies(failure.pass_ratio) && !is_near(*failure.ratio(), failure.pass_ratio);
}

bool NearMark::is_near(double ratio, double pass_ratio) {
  return ratio > 0 && ratio > pass_ratio - kThresholds.near_the_mark;
}

bool NearMark::applies(double pass_ratio) const { return is_near(low(), pass_ratio); }

bool NearMark::only_near(double pass_ratio) const { return is_near(std::ranges::min(lows_), pass_ratio); }

bool NearMark::convinces(const ProbeResult& pass) const {
  return pass.ratio().value_or(1) >= low() + kThresholds.near_the_mark ||
         share_above_mark(pass) >= kThresholds.convincing_share;
}

bool NearMark::repaired(double pass_ratio) const {
  const bool good_for_long =
      before_.count == kThresholds.long_run && before_.value >= pass_ratio + kThresholds.noise;
  return !applies(pass_ratio) || good_for_long || run_.count >= kThresholds.long_run || has_risen();
}

bool NearMark::has_risen() const {
  return (run_.value - before_.value) * std::sqrt(run_.count) >= kThresholds.rise_to_clear();
}

void TrackRecord::add(bool failed, const std::string& peer, bool noise) {
  attempts_ <<= 1;
  (noise_ <<= 1)[0] = failed && noise;
  peer_changes_ <<= 1;
  if (!failed) return;
  attempts_.set(0);
  const auto id = std::hash<std::string>()(peer);
  peer_changes_[0] = std::exchange(last_failed_peer_, id) != id;
}

void TrackRecord::inquiry_begins() {
  for (auto& bits : failed_retests_.items) bits <<= 1;
}

void TrackRecord::retest_failed(Side side, int witness_failures) {
  // Compared now: by the time of the verdict, the witness's count would be stale and too low.
  if (failures() >= kThresholds.times_more_often * witness_failures) failed_retests_[side].set(0);
}

bool TrackRecord::recovered() const {
  return (attempts_ << (attempts_.size() - kThresholds.passes_to_recover)).none();
}

bool TrackRecord::fails_afar() const { return scheduled_.count() >= kThresholds.failures_afar; }

bool TrackRecord::intermittent(int sibling_failures) const {
  const auto relapses = (attempts_ & ~(attempts_ >> 1)).count();  // failures right after a pass
  const auto seen_twice = [](const auto& inquiries) { return inquiries.count() >= 2; };
  if (failures() < kThresholds.times_more_often * sibling_failures || relapses < kThresholds.least_episodes ||
      peer_changes_.count() < kThresholds.least_episodes)
    return false;
  return failures() - static_cast<int>(noise_.count()) >= kThresholds.intermittent_failures &&
         std::ranges::all_of(failed_retests_.items, seen_twice);
}

}  // namespace fabricprobe
