#include <set>

#include "exporter/check/sweeper/sweeper.hpp"
#include "tests/sim/scenarios.hpp"

namespace fabricprobe::sim {
namespace {

class Agent final : public Remote {
 public:
  explicit Agent(std::shared_ptr<Exporter> exporter) : exporter_(std::move(exporter)) {}

  Async<Result<Measured>> ask(Measure request, Duration patience) override {
    const Hello nameless;
    const auto call = co_await exporter_->answer(nullptr, nameless);
    co_await call->channel->send(std::move(request));
    co_return co_await call->channel->expect<Measured>(patience);
  }

 private:
  std::shared_ptr<Exporter> exporter_;
};

// What a cabling file would say of a routed fabric.
std::shared_ptr<const SwitchAddresses> cabling_of(const Model& model) {
  auto cabling = std::make_shared<SwitchAddresses>();
  const auto add = [&](CableId cable, const std::string& lower_switch, const std::string& upper_switch) {
    const SwitchPort below{lower_switch, fmt::format("up{}", cable.upper)};
    const SwitchPort above{upper_switch, fmt::format("down{}", cable.lower)};
    cabling->add(*parse_address(cable.address()), {above, below});
    cable.upwards = false;
    cabling->add(*parse_address(cable.address()), {below, above});
  };
  for (size_t rail = 0; rail < kRails && model.is_routed(); ++rail) {
    const auto name = [&](std::string_view tier, size_t number) {
      return fmt::format("{}{}-{}", tier, rail, number);
    };
    for (size_t up = 0; up < model.spines(); ++up) {
      for (size_t leaf = 0; leaf < model.leaves(); ++leaf)
        add({rail, false, leaf, up}, name("leaf", leaf),
            name("spine", model.pod_of(leaf) * model.spines() + up));
      for (size_t spine = 0; model.pods() > 1 && spine < model.pods() * model.spines(); ++spine)
        add({rail, true, spine, up}, name("spine", spine),
            name("core", spine % model.spines() * model.spines() + up));
    }
  }
  cabling->sort();
  return cabling;
}

Async<> run_check(Fleet& fleet, CheckResults& results, SweepShape shape) {
  const auto began = Clock::now();
  std::vector<Participants::Candidate> candidates;
  for (const auto& name : fleet.cluster->members().names())
    candidates.push_back({.host = name, .remote = std::make_unique<Agent>(fleet.exporter(node_named(name)))});
  Participants hosts(loop(), results);
  const Selector every_device;
  auto participants = co_await hosts.gather(std::move(candidates), every_device);
  const SweepOptions options{.shape = std::move(shape), .seed = fleet.dice.next()};
  const auto plan = SweepPlan::make(std::move(participants), options.shape).value();
  SweepJudge judge(results, plan.participants(), fleet.cluster, fleet.dice.next());
  results.pass_ratio = ProbeConfig().pass_ratio;
  const auto cabling = options.shape.cover ? cabling_of(fleet.model) : std::make_shared<SwitchAddresses>();
  Sweeper sweeper(loop(), hosts, plan, judge, results, options, cabling, [](std::string_view, double) {});
  co_await sweeper.run();
  judge.conclude();
  results.took = Clock::now() - began;
}

// Breaks 2% of the ports, and scores what the check says of them.
CheckResults check_bad_ports(const Run& run, Scorecard& card, SweepShape shape) {
  Fleet fleet(run.model, Fleet::Exporters::answering);
  std::set<std::pair<size_t, size_t>> bad;  // by node and rail
  for (const auto port : fleet.dice.shuffled(run.model.nodes * kRails)) {
    if (bad.size() * 50 >= run.model.nodes * kRails) break;
    fleet.fabric.port(port / kRails, port % kRails) = PortDefect::at_random(kSteadyDefects, fleet.dice);
    bad.emplace(port / kRails, port % kRails);
  }
  CheckResults results;
  detach(loop(), run_check(fleet, results, std::move(shape)));
  while (results.took == 0s) run_for(1s);

  std::set<std::pair<size_t, size_t>> named;
  for (const auto& [host, fault] : results.suspects) {
    if (!fault.of_link() && !fault.of_host())
      named.emplace(node_named(results.hosts[host].name), rail_of(fault.port));
  }
  const auto rightly = std::ranges::count_if(named, [&](const auto& port) { return bad.contains(port); });
  card.percent_at_least("precision", rightly, named.size(), 99.5);
  card.percent_at_least("recall", rightly, bad.size(), 99.5);
  card.none("cables accused", results.cables.size());
  Scorecard::note("warnings", static_cast<double>(results.warnings.size()));
  return results;
}

}  // namespace

void check_all_pairs(const Run& run, Scorecard& card) {
  const auto results = check_bad_ports(run, card, {.kinds = {TransferKind()}});
  Scorecard::note("it took", to_seconds(results.took), " s");
}

void check_cover(const Run& run, Scorecard& card) {
  const auto results =
      check_bad_ports(run, card,
                      {.kinds = {TransferKind{Operation::write}, TransferKind{Operation::read},
                                 TransferKind{Operation::send}},
                       .cover = true});
  Scorecard::note("links", static_cast<double>(results.links.size()));
  Scorecard::note("directions of cables", static_cast<double>(results.cable_directions));
  card.none("directions missed", results.directions_missed.size());
  card.at_most("it took", to_seconds(results.took), 60, " s");
}

}  // namespace fabricprobe::sim
