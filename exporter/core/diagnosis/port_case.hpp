#pragma once

#include <algorithm>
#include <bitset>

#include "exporter/core/diagnosis/port_inquiry.hpp"

namespace fabricprobe {

// The first attempts of one port in one ability. Repeats hide a fault that comes and goes; these do not.
class TrackRecord {
 public:
  // A failure is `noise` if it missed the mark only by chance.
  void add(bool failed, const std::string& peer, bool noise = false);
  // Only with the tournament's own partners, which lie far apart.
  void add_scheduled(bool failed) { (scheduled_ <<= 1)[0] = failed; }
  void inquiry_begins();
  // `witness_failures` is the witness's own count of failed first attempts.
  void retest_failed(Side side, int witness_failures);

  int failures() const { return static_cast<int>(attempts_.count()); }
  // Whether the port fails often but not always, also with near witnesses on both sides, and far more often
  // than they and its sibling rails do. If they fail too, what they share is at fault.
  bool intermittent(int sibling_failures) const;
  bool recovered() const;
  bool fails_afar() const;

 private:
  std::bitset<64> attempts_;  // the newest in bit 0
  std::bitset<64> noise_;
  std::bitset<16> scheduled_;
  size_t last_failed_peer_ = 0;
  std::bitset<64> peer_changes_;
  EnumMap<Side, std::bitset<12>> failed_retests_;  // a bit for each inquiry
};

// Tells a port that has recovered from one that reads near the mark, and so passes and fails by chance.
class NearMark {
 public:
  void failed(double ratio, double pass_ratio);
  void passed(double ratio);
  // From the one reading that a stored fault has.
  void restore(double ratio) { before_ = {lows_.front() = static_cast<float>(ratio), 1}; }
  // Whether this failure is what noise does to a port that is good enough on average.
  bool is_noise(const ProbeResult& failure) const;
  // Whether this failure lies so far below the others that it is a stall's doing.
  bool is_outlier(const ProbeResult& failure) const;
  // Whether its failures are so near the mark that noise alone would make it pass.
  bool applies(double pass_ratio) const;
  // Whether all of the last ones are.
  bool only_near(double pass_ratio) const;
  // Whether this pass alone shows that the port is not what failed.
  bool convinces(const ProbeResult& pass) const;
  // Whether the passes since the last failure show that it has been repaired.
  bool repaired(double pass_ratio) const;
  bool has_risen() const;
  // From here on, readings from when the port was healthy must not outweigh the new ones.
  void fault_raised() { before_.count = std::min(before_.count, kThresholds.frequent_failures); }
  void cleared() { *this = {}; }

 private:
  struct Average {
    float value = 0;
    int count = 0;

    void add(const Average& more);
  };

  static bool is_near(double ratio, double pass_ratio);
  double low() const { return std::ranges::max(lows_); }

  std::array<float, 4> lows_{};  // the last failing ratios; a stall can only lower one, so the highest counts
  Average before_;               // of all readings near the mark or above, up to the last failure near it
  Average run_;                  // of the passes since
};

// One ability of one port, from the first suspicion to the clearing of its fault.
struct PortCase {
  Standing standing = Standing::healthy;
  TrackRecord record;
  NearMark near_mark;
  size_t inquiries = 0;

  std::optional<Time> failing_since;  // without a pass
  std::optional<PortInquiry> inquiry;
  Time rests_until{};  // after an inquiry that a new one would only repeat

  std::optional<Fault> fault;
  // An intermittent port has at times read well above its average, so its failures were no noise at the mark.
  bool has_risen = false;
  int passes = 0;  // in a row, while the fault stands
  size_t retests = 0;
  int skipped_retests = 0;  // since the last pass

  PendingTask pending;

  // The port has failed a retest, and awaits its verdict.
  bool on_trial() const { return inquiry && inquiry->failed_retests() > 0; }
  void end_inquiry() {
    inquiry.reset();
    pending.drop();
  }
};

}  // namespace fabricprobe
