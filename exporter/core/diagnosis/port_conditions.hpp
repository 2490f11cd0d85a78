#pragma once

#include <deque>
#include <utility>

#include "exporter/core/diagnosis/fault.hpp"
#include "exporter/core/diagnosis/physical_layer.hpp"

namespace fabricprobe {

// What is known of a port that is not active. `port` is null while its device is missing.
std::string outage_text(const Port* port, std::string_view why_counted_on);

// The faults of one port that show without any probe: in its state, its negotiated values and its counters.
class PortConditions {
 public:
  struct Intended {
    std::optional<Rate> rate;  // unknown until declared, or learnt from peers
    std::optional<int> mtu;
  };

  // `port` is null while its device is missing.
  void update(const Port* port, const Intended& intended, Time now);
  void update(const Counters& counters, Time now);
  // `rate` and `sibling_ratios` are as in PhysicalLayer::Link.
  void update(const PhysicalCounters& counters, std::optional<Rate> rate, std::vector<double> sibling_ratios,
              Time now);
  // Whether the port should be active, and why if it has not been seen so.
  void count_on(bool counted_on, std::string why = {}) {
    counted_on_ = counted_on;
    why_counted_on_ = std::move(why);
  }
  // Forgets the times that it went down since then, which were not the cable's doing.
  void pardon_flaps(Time since);
  // For a cable that has been mended.
  void forget_history();
  void set(Reason reason, std::optional<Evidence> evidence);
  // Any fault of the port from before a restart.
  void restore(const Fault& fault, Time now);
  void withdraw(Reason reason) { faults_.erase(reason); }

  // Each fault that stands, with its evidence.
  const std::map<Reason, Evidence>& faults() const { return faults_; }
  bool has(Reason reason) const { return faults_.contains(reason); }
  bool counted_on() const { return counted_on_; }
  uint64_t flaps() const { return flaps_; }
  std::optional<Time> last_change() const { return last_change_; }
  std::optional<Time> last_flap() const { return last_flap_; }
  // How far each counter has risen in the last few minutes.
  std::map<Counter, uint64_t> counters_moved() const;
  // Whether the cable has given any error in the last few minutes, or has the warning `bit_errors`.
  bool physical_errors_rise() const;
  const PhysicalLayer& physical() const { return physical_; }

 private:
  void count_flaps(uint64_t count, Time now);
  void judge_history(Time now);
  void judge_negotiation(const Port& port, const Intended& intended);

  std::map<Reason, Evidence> faults_;
  bool counted_on_ = false;
  std::string why_counted_on_;
  std::optional<PortStatus> status_;
  std::optional<Time> last_change_;

  uint64_t flaps_ = 0;
  uint64_t downs_seen_ = 0;     // by polling, which misses short ones
  uint64_t downs_counted_ = 0;  // by the port's counter, which may be absent or stuck
  std::deque<Time> recent_flaps_;
  std::optional<Time> last_flap_;

  Counters counters_;
  struct Rise {
    Time at;
    Counter counter;
    uint64_t by;
  };
  std::deque<Rise> rises_;
  Time restored_until_{};
  PhysicalLayer physical_;
};

}  // namespace fabricprobe
