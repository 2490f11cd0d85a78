#include "exporter/diagnosis/port_case.hpp"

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

}  // namespace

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
