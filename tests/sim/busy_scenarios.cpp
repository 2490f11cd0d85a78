#include <set>

#include "tests/sim/scenarios.hpp"

namespace fabricprobe::sim {
namespace {

using Ports = std::set<std::pair<size_t, size_t>>;  // by node and rail

Ports spoil_ports(Fleet& fleet, size_t one_in, auto defect_for) {
  Ports bad;
  for (const auto port : fleet.dice.shuffled(fleet.model.nodes * kRails)) {
    if (bad.size() * one_in >= fleet.model.nodes * kRails) break;
    if (!fleet.exporter(port / kRails)) continue;
    fleet.fabric.port(port / kRails, port % kRails) = defect_for();
    bad.emplace(port / kRails, port % kRails);
  }
  return bad;
}

// The first finding on each port, among those that have one reason.
struct Named {
  std::map<std::pair<size_t, size_t>, Duration> rightly;
  Ports wrongly;

  void add(const std::vector<Alarm>& alarms, Reason reason, const Ports& bad, Time began) {
    for (const auto& alarm : alarms) {
      if (alarm.fault.reason != reason) continue;
      const std::pair port(alarm.node, rail_of(alarm.fault.port));
      if (bad.contains(port)) {
        auto& delay = rightly.try_emplace(port, Duration::max()).first->second;
        delay = std::min(delay, alarm.at - began);
      } else if (wrongly.insert(port).second) {
        explain(alarm);
      }
    }
  }

  void score(Scorecard& card, size_t bad, double least_recall) const {
    card.percent_at_least("recall", rightly.size(), bad, least_recall);
    if (rightly.size() + wrongly.size() > 0)
      card.percent_at_least("precision", rightly.size(), rightly.size() + wrongly.size(), 99);
    std::vector<Duration> delays;
    delays.reserve(rightly.size());
    for (const auto& [port, delay] : rightly) delays.push_back(delay);
    std::ranges::sort(delays);
    if (delays.empty()) return;
    Scorecard::note("median time to name a port", to_seconds(delays[delays.size() / 2]), " s");
    Scorecard::note("longest", to_seconds(delays.back()), " s");
  }
};

Model half_busy(Model model) {
  model.busy_nodes = 0.5;
  return model;
}

}  // namespace

void slow_link_beside_jobs(const Run& run, Scorecard& card) {
  for (const bool all_uplinks : {true, false}) {
    Fleet fleet(half_busy(run.model));
    run_for(1min);
    const auto rail = fleet.dice.below(kRails);
    const auto leaf = fleet.dice.below(fleet.model.leaves());
    fleet.fabric.rail(rail) = {
        .leaf = leaf, .uplink_speed = all_uplinks ? 0.5 : 1, .first_uplink_speed = 0.5};
    const auto began = Clock::now();
    run_for(run.length);

    std::optional<Time> first;
    size_t elsewhere = 0;
    for (const auto& alarm : fleet.alarms) {
      if (!alarm.fault.of_link()) continue;
      const bool is_behind_it = rail_of(alarm.fault.port) == rail &&
                                (fleet.model.leaf_of(alarm.node) == leaf) !=
                                    (fleet.model.leaf_of(node_named(alarm.fault.peer)) == leaf);
      if (!is_behind_it) explain(alarm);
      elsewhere += !is_behind_it;
      if (is_behind_it && !first) first = alarm.at;
    }
    fmt::print("  {}\n",
               all_uplinks ? "every route between two leaves takes it" : "one route of many takes it");
    // Adaptive routing steers round it, and a job without gaps could be all that holds one route back.
    const bool can_be_seen =
        all_uplinks || (run.model.network != Network::infiniband && run.model.jobs == JobShape::long_bursts);
    if (can_be_seen) card.at_most("blamed after", first ? to_seconds(*first - began) : INFINITY, 300, " s");
    card.few_false_link_faults(fleet, elsewhere);
    card.no_port_accused(fleet);
    card.no_harm(fleet);
  }
}

void lossy_ports(const Run& run, Scorecard& card) {
  Fleet fleet(half_busy(run.model));
  const auto bad =
      spoil_ports(fleet, 100, [] { return PortDefect{.kind = Defect::lossy, .speed = 0.7, .loss = 0.001}; });
  const auto began = Clock::now();
  run_for(run.length);
  Named named;
  named.add(fleet.alarms, Reason::lossy, bad, began);
  card.none("faults of healthy ports", named.wrongly.size());
  named.add(fleet.warnings, Reason::lossy, bad, began);
  // Its readings may fail often enough to name it first.
  for (const auto reason : {Reason::slow, Reason::intermittent}) {
    auto of_ports = fleet.alarms;
    std::erase_if(of_ports, std::not_fn(accuses_port));
    named.add(of_ports, reason, bad, began);
  }
  named.score(card, bad.size(), 95);
  card.no_harm(fleet);
}

void spot_checks(const Run& run, Scorecard& card) {
  auto model = run.model;
  model.spot_checks = true;
  model.busy_nodes = 0;
  Fleet fleet(model);
  // Its ranks are in step, to within a few milliseconds. Mixed jobs have one leaf each.
  auto job = Job::of(model.jobs, fleet.dice, Clock::now());
  for (size_t node = 0; node < model.nodes; ++node) {
    if (model.jobs == JobShape::mixed && node % model.leaf_size() == 0)
      job = Job::of(model.jobs, fleet.dice, Clock::now());
    auto rank = job;
    rank.since -= fleet.dice.between(0ms, 5ms);
    fleet.set_job(node, rank);
  }
  run_for(5s);
  auto bad = spoil_ports(fleet, 50, [&] {
    return PortDefect{kSteadyDefects[fleet.dice.below(3)], fleet.dice.between(0.25, 0.6),
                      fleet.dice.chance(0.5)};
  });
  const auto began = Clock::now();
  run_for(run.length);

  const auto is_bad = [&](const Alarm& alarm) {
    return !alarm.fault.of_host() && bad.contains({alarm.node, rail_of(alarm.fault.port)});
  };
  card.none("healthy ports or hosts drained", std::ranges::count_if(fleet.alarms, [&](const Alarm& alarm) {
              return alarm.fault.drains() && !is_bad(alarm);
            }));
  // Those on the rails that the job leaves idle get full transfers.
  std::erase_if(bad, [&](const auto& port) { return !fleet.hosts.job(port.first)->uses(port.second); });
  Named named;
  named.add(fleet.warnings, Reason::slow_under_load, bad, began);
  // Only these jobs fall silent for long enough.
  named.score(card, bad.size(),
              model.jobs == JobShape::long_bursts || model.jobs == JobShape::one_rail ? 80 : 0);
  const auto share = [&](Duration time) { return 100 * to_seconds(time) / to_seconds(run.length); };
  card.at_most("time in spot checks, over the whole fleet", share(fleet.harm.time_in_spot_checks),
               100 * SpotBudget::kFleetShare, "%");
  card.at_least("what a job that spans the fleet keeps", 100 - share(fleet.harm.time_taken_from_jobs), 99.5,
                "%");
  card.no_harm(fleet);
}

void ports_below_peers(const Run& run, Scorecard& card) {
  Fleet fleet(run.model);
  const double usual = (run.model.lowest_healthy_level + 0.995) / 2;
  const auto bad = spoil_ports(fleet, 100, [&] { return PortDefect{Defect::slow_both, 0.95 * usual}; });
  const auto began = Clock::now();
  run_for(run.length);
  Named named;
  named.add(fleet.warnings, Reason::below_peers, bad, began);
  named.score(card, bad.size(), 80);
}

}  // namespace fabricprobe::sim
