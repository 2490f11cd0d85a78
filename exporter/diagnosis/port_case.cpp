#include "exporter/diagnosis/port_case.hpp"

namespace fabricprobe {
namespace {

constexpr int kIntermittentFailures = 16;
constexpr int kPassesToRecover = 16;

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
  failed_retests_[side].set(0);
  witness_failures_[side] = witness_failures;
}

bool TrackRecord::intermittent(int sibling_failures) const {
  const auto others =
      std::max({sibling_failures, witness_failures_[Side::before], witness_failures_[Side::after]});
  return failures() >= kIntermittentFailures && peer_changes_.count() >= 4 && 3 * others <= failures() &&
         std::ranges::all_of(failed_retests_.items, [](const auto& bits) { return bits.count() >= 2; });
}

bool TrackRecord::recovered() const { return (attempts_ << (attempts_.size() - kPassesToRecover)).none(); }

}  // namespace fabricprobe
