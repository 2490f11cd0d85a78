#pragma once

#include "probe/base/reason.hpp"
#include "probe/base/units.hpp"
#include "probe/hardware/physical_counters.hpp"

namespace fabricprobe {

// What the counters of one port's physical layer say of it.
//
// Each reading is compared with the one before, and may show a sign of `link_errors`, `bit_errors`,
// `pause_storm` or `pcie_errors`. Several signs in the recent history make a finding. That stands until the
// history holds none, so that it does not come and go.
class PhysicalLayer {
 public:
  struct Link {
    std::optional<Time> trained_since;  // none while it is not active
    std::optional<Rate> rate;
    std::vector<double> sibling_ratios;  // the raw bit error ratios of the node's other ports of this kind
  };

  // Returns how far each counter of errors has risen. What a healthy link corrects all day is not among them.
  std::map<Counter, uint64_t> update(PhysicalCounters counters, const Link& link, Time now);
  // Forgets what has left the recent history.
  void age(Time now);
  // For a cable that has been mended.
  void forget_cable();

  bool has_sign_of(Reason reason) const { return signs_.contains(reason); }
  // The evidence, if the finding stands.
  std::optional<std::string> finding(Reason reason) const;
  std::vector<Problem> warnings() const;

  // The last reading.
  const std::optional<PhysicalCounters>& counters() const { return counters_; }
  // Between the last two readings.
  std::optional<double> raw_bit_error_ratio() const { return ratio_; }

 private:
  using Rises = std::map<Counter, uint64_t>;
  struct Signs {
    std::vector<Time> times;
    std::string latest;
    bool stands = false;
  };

  void judge_cable(const Rises& rises, const Link& link, Time now);
  void judge_pauses(const Rises& rises, const PhysicalCounters& counters, Time now);
  void note(Reason reason, std::string detail, Time now);
  double eased(double limit, Reason reason) const;

  std::optional<PhysicalCounters> counters_;
  Time read_at_{};
  std::optional<double> ratio_;
  std::map<Reason, Signs> signs_;
};

}  // namespace fabricprobe
