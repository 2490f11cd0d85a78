#include "tests/sim/scenarios.hpp"

namespace fabricprobe::sim {
namespace {

// Rounds in which many ports break at the same instant, stay bad for a while, and are repaired.
class Breakages {
 public:
  struct Rules {
    std::vector<Defect> kinds;
    Duration bad_for;
    Duration repaired_for;
  };

  Breakages(const Run& run, Rules rules) : fleet_(run.model), rules_(std::move(rules)) {
    const auto end = Clock::now() + run.length;
    for (size_t round = 0; Clock::now() < end; ++round) play(kBadShares[round % kBadShares.size()]);
  }

  size_t named_within(Duration limit) const {
    return std::ranges::count_if(delays_, [&](Duration delay) { return delay <= limit; });
  }
  size_t broken() const { return broken_; }

  void score(Scorecard& card, size_t spare = 0) {
    const auto named = delays_.size();
    card.percent_at_least("precision", named, named + false_alarms_, 99.5);
    card.percent_at_least("recall", named, broken_, 99.5);
    card.percent_at_least("right direction", named - wrong_directions_, named, 99.5);
    card.percent_at_least("cleared after the repair", named - uncleared_, named,
                          99.5 - 100 * static_cast<double>(spare) / static_cast<double>(broken_));
    std::ranges::sort(delays_);
    if (named > 0) Scorecard::note("median time to name a port", to_seconds(delays_[named / 2]), " s");
    card.no_harm(fleet_);
  }

 private:
  static constexpr std::array kBadShares{0.05, 0.01, 0.05, 0.025};

  struct BadPort {
    Defect kind;
    bool named = false;
    bool wrong_direction = false;
  };
  using BadPorts = std::map<std::pair<size_t, size_t>, BadPort>;  // by node and rail

  // Only where an exporter may measure: nobody can name a slow port under a job or a dead exporter.
  BadPorts break_ports(double share) {
    BadPorts bad;
    auto& dice = fleet_.dice;
    const auto ports = fleet_.model.nodes * kRails;
    for (const auto port : dice.shuffled(ports)) {
      if (static_cast<double>(bad.size() + 1) > share * static_cast<double>(ports)) break;
      const auto node = port / kRails;
      if (!fleet_.ready(node)) continue;
      const auto& defect = fleet_.fabric.port(node, port % kRails) =
          PortDefect::at_random(rules_.kinds, dice);
      bad[{node, port % kRails}] = {defect.kind};
    }
    return bad;
  }

  void play(double share) {
    // Off the beat of the slots.
    run_for(fleet_.dice.between(0s, NodeSettings().slot));
    const auto began = Clock::now();
    auto bad = break_ports(share);
    broken_ += bad.size();
    run_for(rules_.bad_for);
    for (const auto& [where, port] : bad) fleet_.fabric.port(where.first, where.second) = {};
    run_for(rules_.repaired_for);

    for (const auto& alarm : std::exchange(fleet_.alarms, {})) {
      if (accuses_port(alarm)) judge(alarm, bad, began);
    }
    for (const auto& [where, port] : bad) {
      const auto& faults = fleet_.exporter(where.first)->node.faults();
      wrong_directions_ += port.wrong_direction;
      uncleared_ += port.named && fleet_.ready(where.first) &&
                    std::ranges::contains(faults, port_on(where.second), &Fault::port);
    }
  }

  void judge(const Alarm& alarm, BadPorts& bad, Time began) {
    const auto found = bad.find({alarm.node, rail_of(alarm.fault.port)});
    if (found == bad.end() || alarm.at < began) {
      explain(alarm);
      ++false_alarms_;
      return;
    }
    auto& port = found->second;
    if (!std::exchange(port.named, true)) delays_.push_back(alarm.at - began);
    port.wrong_direction |=
        (port.kind == Defect::slow_transmit && alarm.fault.direction != Direction::transmit) ||
        (port.kind == Defect::slow_receive && alarm.fault.direction != Direction::receive);
  }

  Fleet fleet_;
  Rules rules_;
  size_t broken_ = 0;
  std::vector<Duration> delays_;
  size_t false_alarms_ = 0;
  size_t wrong_directions_ = 0;
  size_t uncleared_ = 0;
};

}  // namespace

void bad_ports(const Run& run, Scorecard& card) {
  Breakages breakages(
      run, {.kinds = {kSteadyDefects.begin(), kSteadyDefects.end()}, .bad_for = 2min, .repaired_for = 1min});
  const auto broken = breakages.broken();
  card.percent_at_least("named within 3 slots", breakages.named_within(3 * NodeSettings().slot), broken,
                        98 - 100 * static_cast<double>(run.spare) / static_cast<double>(broken));
  breakages.score(card, run.spare);
}

void ports_near_the_mark(const Run& run, Scorecard& card) {
  Fleet fleet(run.model);
  std::map<std::pair<size_t, size_t>, EnumMap<Direction, size_t>> raised;  // by node and rail
  for (const auto port : fleet.dice.shuffled(run.model.nodes * kRails)) {
    if (raised.size() * 20 >= run.model.nodes * kRails) break;
    fleet.fabric.port(port / kRails, port % kRails) = {Defect::slow_both, fleet.dice.between(0.85, 0.94)};
    raised[{port / kRails, port % kRails}];
  }
  run_for(run.length);

  size_t others = 0;
  size_t returning = 0;
  size_t named = 0;
  for (const auto& alarm : fleet.alarms) {
    if (!accuses_port(alarm)) continue;
    const auto port = raised.find({alarm.node, rail_of(alarm.fault.port)});
    const auto times = port == raised.end() ? 0 : ++port->second[alarm.fault.direction];
    others += times == 0;
    named += times == 1;
    returning += times == 2;
    if (times != 1) explain(alarm);
  }
  Scorecard::note("directions of ports in between", static_cast<double>(2 * raised.size()));
  Scorecard::note("those that got a fault", static_cast<double>(named));
  card.none("those whose fault came back", returning);
  card.none("faults of other ports", others);
  card.no_harm(fleet);
}

void intermittent_ports(const Run& run, Scorecard& card) {
  Breakages(run, {.kinds = {Defect::intermittent}, .bad_for = 10min, .repaired_for = 10min}).score(card);
}

}  // namespace fabricprobe::sim
