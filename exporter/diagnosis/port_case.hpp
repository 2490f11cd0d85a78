#pragma once

#include <bitset>

#include "exporter/diagnosis/port_inquiry.hpp"

namespace fabricprobe {

// The first attempts of one port in one aspect. Repeats hide a fault that comes and goes; these do not.
class TrackRecord {
 public:
  // A failure is `lossy` if packets were resent meanwhile.
  void add(bool failed, const std::string& peer, bool lossy = false);
  // Only with the tournament's own partners, which lie far apart.
  void add_scheduled(bool failed) { (scheduled_ <<= 1)[0] = failed; }
  void inquiry_begins();
  // `witness_failures` is the witness's own count of failed first attempts.
  void retest_failed(Side side, int witness_failures, bool lossy = false);

  int failures() const { return static_cast<int>(attempts_.count()); }
  // Whether the port fails often but not always, also with near witnesses on both sides, and far more often
  // than they and its sibling rails do. If they fail too, what they share is at fault.
  bool intermittent(int sibling_failures) const;
  bool recovered() const;
  bool fails_afar() const;

 private:
  std::bitset<64> attempts_;  // the newest in bit 0
  std::bitset<64> lossy_attempts_;
  std::bitset<16> scheduled_;
  size_t last_failed_peer_ = 0;
  std::bitset<64> peer_changes_;
  EnumMap<Side, std::bitset<12>> failed_retests_;  // a bit for each inquiry
  EnumMap<Side, std::bitset<32>> lossy_retests_;
};

// One aspect of one port, from the first suspicion to the clearing of its fault.
struct PortCase {
  Standing standing = Standing::healthy;
  TrackRecord record;
  size_t inquiries = 0;

  std::optional<PortInquiry> inquiry;
  Time rests_until{};  // after an inquiry that a new one would only repeat

  std::optional<Fault> fault;
  int passes = 0;  // in a row, while the fault stands
  size_t retests = 0;

  Errand errand;

  // The port has failed a retest, and awaits its verdict.
  bool on_trial() const { return inquiry && inquiry->failed_retests() > 0; }
  void end_inquiry() {
    inquiry.reset();
    errand.drop();
  }
};

}  // namespace fabricprobe
