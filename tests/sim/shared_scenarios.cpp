#include <set>

#include "tests/sim/scenarios.hpp"

namespace fabricprobe::sim {
namespace {

// Runs with one rail's switches at fault, once with jobs and once without.
void run_with_bad_rail(const Run& run, RailDefect defect, std::initializer_list<Blame> right,
                       Scorecard& card) {
  auto model = run.model;
  for (const bool with_jobs : {true, false}) {
    if (!with_jobs) model.busy_nodes = 0;
    Fleet fleet(model);
    const auto rail = fleet.dice.below(kRails);
    defect.leaf = fleet.dice.below(model.leaves());
    fleet.fabric.rail(rail) = defect;
    const auto began = Clock::now();
    run_for(run.length / 2);

    fmt::print("  {} jobs\n", with_jobs ? "with" : "without");
    card.no_port_accused(fleet);
    card.no_harm(fleet);
    const auto is_behind_it = [&](const Alarm& alarm) {
      const auto near = model.leaf_of(alarm.node);
      const auto far = model.leaf_of(node_named(alarm.fault.peer));
      return rail_of(alarm.fault.port) == rail && (defect.speed < 1 || (defect.dead_spine && near != far) ||
                                                   near == defect.leaf || far == defect.leaf);
    };
    EnumMap<Blame, size_t> blames;
    size_t elsewhere = 0;
    std::optional<Time> first;
    for (const auto& alarm : fleet.alarms) {
      if (!alarm.fault.of_link()) continue;
      const bool is_true = is_behind_it(alarm);
      ++(is_true ? blames[alarm.fault.blame] : elsewhere);
      if (is_true && !first) first = alarm.at;
    }
    card.few_false_link_faults(fleet, elsewhere);
    if (first) Scorecard::note("the first of them after", to_seconds(*first - began), " s");
    size_t all = 0;
    size_t rightly = 0;
    std::string wanted;
    for (const auto count : blames.items) all += count;
    for (const auto blame : right) {
      rightly += blames[blame];
      wanted += fmt::format("{}{}", wanted.empty() ? "" : " or ", name_of(blame));
    }
    card.at_least("faults of links behind it", static_cast<double>(all), 1);
    card.percent_at_least("links blamed on " + wanted, rightly, all, 90);
  }
}

}  // namespace

void dead_path(const Run& run, Scorecard& card) {
  run_with_bad_rail(run, {.dead_spine = 0}, {Blame::path}, card);
}

void slow_uplinks(const Run& run, Scorecard& card) {
  run_with_bad_rail(run, {.uplink_speed = 0.6}, {Blame::switch_}, card);
}

void one_slow_uplink(const Run& run, Scorecard& card) {
  run_with_bad_rail(run, {.first_uplink_speed = 0.5}, {Blame::path}, card);
}

// Its own nodes have no healthy witness, and so cannot tell.
void slow_leaf(const Run& run, Scorecard& card) {
  run_with_bad_rail(run, {.leaf_speed = 0.6}, {Blame::switch_, Blame::unknown}, card);
}

void slow_rail(const Run& run, Scorecard& card) {
  run_with_bad_rail(run, {.speed = 0.6}, {Blame::unknown}, card);
}

void slow_hosts(const Run& run, Scorecard& card) {
  Fleet fleet(run.model);
  std::set<size_t> slow;
  for (const auto node : fleet.dice.shuffled(run.model.nodes)) {
    if (slow.size() > run.model.nodes / 50 || !fleet.ready(node)) continue;
    fleet.hosts.set_speed(node, fleet.dice.between(0.4, 0.85));
    slow.insert(node);
  }
  const auto began = Clock::now();
  run_for(run.length);

  std::set<size_t> named;
  size_t false_alarms = 0;
  Duration longest{};
  for (const auto& alarm : fleet.alarms) {
    if (!accuses_host(alarm)) continue;
    if (!slow.contains(alarm.node)) {
      explain(alarm);
      ++false_alarms;
    } else if (named.insert(alarm.node).second) {
      longest = alarm.at - began;
    }
  }
  card.percent_at_least("slow hosts named", named.size(), slow.size(), 100);
  Scorecard::note("longest time to name one", to_seconds(longest), " s");
  card.none("host faults on other hosts", false_alarms);
  card.no_port_accused(fleet);
  card.no_harm(fleet);
}

}  // namespace fabricprobe::sim
