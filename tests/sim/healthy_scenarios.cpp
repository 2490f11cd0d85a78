#include "tests/sim/scenarios.hpp"

namespace fabricprobe::sim {
namespace {

constexpr Duration kJobChange = 3min;

// Leaves 1 node in 20 idle, and returns the longest that a port of one then goes without a reading.
Duration longest_wait_under_new_jobs(Fleet& fleet) {
  const auto order = fleet.dice.shuffled(fleet.model.nodes);
  const auto idle = std::span(order).first(order.size() / 20);
  for (size_t i = 0; i < order.size(); ++i)
    fleet.set_job(order[i], i < idle.size()
                                ? std::nullopt
                                : std::optional(Job::of(fleet.model.jobs, fleet.dice, Clock::now())));
  // Until then, the ports of a job that has just ended must be left alone.
  run_for(ProbeConfig().quiet_period);

  const auto began = Clock::now();
  Duration longest{};
  while (Clock::now() < began + kJobChange) {
    run_for(1s);
    for (const auto node : idle) {
      for (const auto& port : fleet.exporter(node)->node.ports()) {
        const auto since = std::max(began, port.statistics.last_reading.value_or(began));
        longest = std::max(longest, Clock::now() - since);
      }
    }
  }
  return longest;
}

}  // namespace

void healthy_fleet(const Run& run, Scorecard& card) {
  Fleet fleet(run.model);
  run_for(run.length);
  card.no_port_accused(fleet);
  card.none("host faults", std::ranges::count_if(fleet.alarms, accuses_host));
  const auto of_link = [](const Alarm& alarm) { return alarm.fault.of_link(); };
  for (const auto& alarm : fleet.alarms) {
    if (of_link(alarm)) explain(alarm);
  }
  card.few_false_link_faults(fleet, std::ranges::count_if(fleet.alarms, of_link));
  const auto of_cable = [](const Alarm& alarm) { return alarm.fault.cable.has_value(); };
  card.none("cables accused",
            std::ranges::count_if(fleet.alarms, of_cable) + std::ranges::count_if(fleet.warnings, of_cable));
  Scorecard::note("traces of a node in a minute", static_cast<double>(fleet.traces) /
                                                      static_cast<double>(run.model.nodes) /
                                                      (to_seconds(run.length) / 60));
  for (const auto& warning : fleet.warnings) explain(warning);
  Scorecard::note("warnings", static_cast<double>(fleet.warnings.size()));
  Scorecard::note("probes", static_cast<double>(fleet.probes));
  card.no_harm(fleet);
}

void busy_fleet(const Run& run, Scorecard& card) {
  // The jobs are placed here, and every idle node has an exporter to ask.
  auto model = run.model;
  model.busy_nodes = model.dead_exporters = 0;
  model.between_crashes = std::chrono::years(1);
  Fleet fleet(model);
  Duration longest{};
  for (const auto end = Clock::now() + run.length; Clock::now() < end;)
    longest = std::max(longest, longest_wait_under_new_jobs(fleet));
  card.at_most("longest wait of an idle port for a reading", to_seconds(longest), 60, " s");
  card.no_port_accused(fleet);
  card.no_harm(fleet);
}

}  // namespace fabricprobe::sim
