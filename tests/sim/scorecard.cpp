#include "tests/sim/scorecard.hpp"

namespace fabricprobe::sim {
namespace {

std::string figure(double value, std::string_view unit) {
  return fmt::format("{:.{}f}{}", value, value == std::floor(value) ? 0 : 2, unit);
}

}  // namespace

void Scorecard::print(std::string_view what, double value, std::string_view unit, std::string_view target,
                      bool met) {
  fmt::print("  {:<56}{:>12}   {:<18}{}\n", what, figure(value, unit), target, met ? "ok" : "MISS");
  all_met_ &= met;
}

void Scorecard::at_least(std::string_view what, double value, double target, std::string_view unit) {
  print(what, value, unit, "at least " + figure(target, unit), value >= target);
}

void Scorecard::at_most(std::string_view what, double value, double target, std::string_view unit) {
  print(what, value, unit, "at most " + figure(target, unit), value <= target);
}

void Scorecard::percent_at_least(std::string_view what, size_t part, size_t whole, double target) {
  const double percent = whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
  at_least(fmt::format("{} ({} of {})", what, part, whole), percent, target, "%");
}

void Scorecard::note(std::string_view what, double value, std::string_view unit) {
  fmt::print("  {:<56}{:>12}\n", what, figure(value, unit));
}

void Scorecard::no_harm(const Fleet& fleet) {
  at_most("highest duty of any port in any 60 s", 100 * fleet.harm.highest_duty(),
          100 * ProbeConfig().max_duty, "%");
  none("timed transfers begun on a busy port", fleet.harm.starts_on_busy_ports());
}

void Scorecard::no_port_accused(const Fleet& fleet) {
  size_t count = 0;
  for (const auto& alarm : fleet.alarms) {
    if (!accuses_port(alarm)) continue;
    explain(alarm);
    ++count;
  }
  none("port faults", count);
}

// One in a million probes, which is a week's on one node. A short run may have the one. It takes two bursts
// of stalls in a row, so it goes with the square of their rate.
void Scorecard::few_false_link_faults(const Fleet& fleet, size_t count) {
  const double bursts = to_seconds(Model().between_bursts) / to_seconds(fleet.model.between_bursts);
  at_most("faults of healthy links", static_cast<double>(count),
          std::ceil(static_cast<double>(fleet.probes) / 1e6 * bursts * bursts));
}

void explain(const Alarm& false_alarm) {
  fmt::print(stderr, "  false alarm at {:.1f} s on node {}: {}, blame {}\n",
             to_seconds(false_alarm.at - kBoot), false_alarm.node, describe(false_alarm.fault),
             name_of(false_alarm.fault.blame));
}

}  // namespace fabricprobe::sim
