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

Async<> run_check(Fleet& fleet, CheckResults& results) {
  std::vector<Participants::Candidate> candidates;
  for (const auto& name : fleet.cluster->members().names())
    candidates.push_back({.host = name, .remote = std::make_unique<Agent>(fleet.exporter(node_named(name)))});
  Participants hosts(loop(), results);
  const Selector every_device;
  auto participants = co_await hosts.gather(std::move(candidates), every_device);
  const SweepOptions options{.shape = {.kinds = {TransferKind()}}};
  const auto plan = SweepPlan::make(std::move(participants), options.shape).value();
  SweepJudge judge(results, plan.participants(), fleet.cluster, fleet.dice.next());
  Sweeper sweeper(loop(), hosts, judge, options, ProbeConfig().pass_ratio, [](std::string_view, double) {});
  const auto began = Clock::now();
  co_await sweeper.run(plan);
  judge.conclude();
  results.took = Clock::now() - began;
}

}  // namespace

void check_all_pairs(const Run& run, Scorecard& card) {
  Fleet fleet(run.model, Fleet::Exporters::answering);
  std::set<std::pair<size_t, size_t>> bad;  // by node and rail
  for (const auto port : fleet.dice.shuffled(run.model.nodes * kRails)) {
    if (bad.size() * 50 >= run.model.nodes * kRails) break;
    fleet.fabric.port(port / kRails, port % kRails) = PortDefect::at_random(kSteadyDefects, fleet.dice);
    bad.emplace(port / kRails, port % kRails);
  }
  CheckResults results;
  detach(loop(), run_check(fleet, results));
  while (results.took == 0s) run_for(1s);

  std::set<std::pair<size_t, size_t>> named;
  for (const auto& [host, fault] : results.suspects) {
    if (!fault.of_link() && !fault.of_host())
      named.emplace(node_named(results.hosts[host].name), rail_of(fault.port));
  }
  const auto rightly = std::ranges::count_if(named, [&](const auto& port) { return bad.contains(port); });
  card.percent_at_least("precision", rightly, named.size(), 99.5);
  card.percent_at_least("recall", rightly, bad.size(), 99.5);
  Scorecard::note("it took", to_seconds(results.took), " s");
}

}  // namespace fabricprobe::sim
