#include "exporter/diagnosis/port_case.hpp"

namespace fabricprobe {
namespace {

constexpr int kIntermittentFailures = 16;
constexpr int kTimesMoreOften = 3;
constexpr size_t kLeastPeerChanges = 4;
constexpr size_t kLeastRelapses = 4;
constexpr size_t kPassesToRecover = 16;

}  // namespace

void TrackRecord::add(bool failed, const std::string& peer) {
  attempts_ <<= 1;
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
  if (failures() >= kTimesMoreOften * witness_failures) failed_retests_[side].set(0);
}

bool TrackRecord::recovered() const { return (attempts_ << (attempts_.size() - kPassesToRecover)).none(); }

bool TrackRecord::intermittent(int sibling_failures) const {
  const auto relapses = (attempts_ & ~(attempts_ >> 1)).count();  // failures right after a pass
  const auto seen_twice = [](const auto& inquiries) { return inquiries.count() >= 2; };
  return failures() >= std::max(kIntermittentFailures, kTimesMoreOften * sibling_failures) &&
         relapses >= kLeastRelapses && peer_changes_.count() >= kLeastPeerChanges &&
         std::ranges::all_of(failed_retests_.items, seen_twice);
}

}  // namespace fabricprobe
