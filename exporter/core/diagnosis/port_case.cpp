#include "exporter/core/diagnosis/port_case.hpp"

namespace fabricprobe {
namespace {

constexpr int kIntermittentFailures = 16;
constexpr int kTimesMoreOften = 3;
constexpr size_t kLeastPeerChanges = 4;
constexpr size_t kLeastRelapses = 4;
constexpr size_t kPassesToRecover = 16;
// A stalled host loses no packets, so failures that do need less proof. At 0.1% loss, about 15 of 64 fail.
constexpr size_t kLossyFailures = 8;
constexpr int kTimesMoreOftenIfLossy =
    2;  // among four nodes, a witness has a third as many from this port alone
constexpr size_t kPassesToRecoverIfLossy = 32;
// Of 16. That outlasts a burst of stalls, and a port that fails half of the time seldom gets there.
constexpr size_t kFailuresAfar = 14;

// Three times the noise of a reading.
constexpr double kClearGap = 0.1;
// Of the way from the mark to the full rate.
constexpr double kConvincingShare = 0.6;
// Three passes at the full rate, and more each time that passes have misled. Even bare passes add up in the
// end.
constexpr double kCreditToClear = 2.5;
constexpr double kCreditPerRelapse = 0.5;
constexpr int kMostRelapses = 16;
constexpr double kLeastCredit = 0.15;

double share_above_mark(const ProbeResult& pass) {
  return (pass.ratio().value_or(1) - pass.pass_ratio) / std::max(1 - pass.pass_ratio, 0.01);
}

}  // namespace

void NearMark::failed(double ratio) {
  std::shift_right(lows_.begin(), lows_.end(), 1);
  lows_.front() = static_cast<float>(ratio);
  if (std::exchange(credit_, 0) > 0 && relapses_ < kMostRelapses) ++relapses_;
}

void NearMark::passed(const ProbeResult& pass) {
  credit_ += static_cast<float>(std::clamp(share_above_mark(pass), kLeastCredit, 1.0));
}

bool NearMark::is_near(double ratio, double pass_ratio) {
  return ratio > 0 && ratio > pass_ratio - kClearGap;
}

bool NearMark::applies(double pass_ratio) const { return is_near(low(), pass_ratio); }

bool NearMark::only_near(double pass_ratio) const { return is_near(std::ranges::min(lows_), pass_ratio); }

bool NearMark::convinces(const ProbeResult& pass) const {
  return pass.ratio().value_or(1) >= low() + kClearGap || share_above_mark(pass) >= kConvincingShare;
}

bool NearMark::repaired(double pass_ratio) const {
  return !applies(pass_ratio) || credit_ >= kCreditToClear + kCreditPerRelapse * relapses_;
}

void TrackRecord::add(bool failed, const std::string& peer, bool lossy) {
  attempts_ <<= 1;
  lossy_attempts_ <<= 1;
  peer_changes_ <<= 1;
  if (!failed) return;
  attempts_.set(0);
  lossy_attempts_[0] = lossy;
  const auto id = std::hash<std::string>()(peer);
  peer_changes_[0] = std::exchange(last_failed_peer_, id) != id;
}

void TrackRecord::inquiry_begins() {
  for (auto& bits : failed_retests_.items) bits <<= 1;
  for (auto& bits : lossy_retests_.items) bits <<= 1;
}

void TrackRecord::retest_failed(Side side, int witness_failures, bool lossy) {
  // Compared now: by the time of the verdict, the witness's count would be stale and too low.
  if (failures() >= kTimesMoreOften * witness_failures) failed_retests_[side].set(0);
  if (lossy && failures() >= kTimesMoreOftenIfLossy * witness_failures) lossy_retests_[side].set(0);
}

bool TrackRecord::recovered() const {
  return (attempts_ << (attempts_.size() - kPassesToRecover)).none() &&
         (lossy_attempts_ << (attempts_.size() - kPassesToRecoverIfLossy)).none();
}

bool TrackRecord::fails_afar() const { return scheduled_.count() >= kFailuresAfar; }

bool TrackRecord::intermittent(int sibling_failures) const {
  const auto relapses = (attempts_ & ~(attempts_ >> 1)).count();  // failures right after a pass
  const auto seen_twice = [](const auto& inquiries) { return inquiries.count() >= 2; };
  const auto seen = [](const auto& inquiries) { return inquiries.any(); };
  if (failures() < kTimesMoreOften * sibling_failures || relapses < kLeastRelapses ||
      peer_changes_.count() < kLeastPeerChanges)
    return false;
  return (failures() >= kIntermittentFailures && std::ranges::all_of(failed_retests_.items, seen_twice)) ||
         (lossy_attempts_.count() >= kLossyFailures && std::ranges::all_of(lossy_retests_.items, seen));
}

}  // namespace fabricprobe
