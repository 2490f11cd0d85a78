#pragma once

#include "tests/sim/fleet.hpp"

namespace fabricprobe::sim {

// Prints each figure beside its target, and remembers a miss.
class Scorecard {
 public:
  void at_least(std::string_view what, double value, double target, std::string_view unit = "");
  void at_most(std::string_view what, double value, double target, std::string_view unit = "");
  void none(std::string_view what, size_t count) { at_most(what, static_cast<double>(count), 0); }
  void percent_at_least(std::string_view what, size_t part, size_t whole, double target);
  // A figure that has no target.
  static void note(std::string_view what, double value, std::string_view unit = "");

  // The figures that every run of a fleet must meet.
  void no_harm(const Fleet& fleet);
  // For a run in which no port was bad.
  void no_port_accused(const Fleet& fleet);

  void few_false_link_faults(const Fleet& fleet, size_t count);

  bool all_met() const { return all_met_; }

 private:
  void print(std::string_view what, double value, std::string_view unit, std::string_view target, bool met);

  bool all_met_ = true;
};

inline bool accuses_port(const Alarm& alarm) { return !alarm.fault.of_link() && !alarm.fault.of_host(); }
inline bool accuses_host(const Alarm& alarm) { return alarm.fault.of_host(); }
// On standard error, for whoever has to find out why.
void explain(const Alarm& false_alarm);

}  // namespace fabricprobe::sim
