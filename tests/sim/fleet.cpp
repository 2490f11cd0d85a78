#include "tests/sim/fleet.hpp"

namespace fabricprobe::sim {
namespace {

constexpr Duration kWarmUp = 30s;

}  // namespace

Fleet::Fleet(const Model& cluster_model, Exporters kind)
    : model(cluster_model),
      cluster(make_cluster(model)),
      dice(model.seed),
      hosts(model),
      fabric(model, hosts),
      harm(model.nodes, hosts),
      kind_(kind),
      exporters_(model.nodes) {
  // The seed sets the date, and with it the round at which the tournament is joined.
  set_date(WallTime(std::chrono::seconds(mix(model.seed) % 1'000'000'000)));
  auto dead = std::lround(model.dead_exporters * static_cast<double>(model.nodes));
  for (const auto node : dice.shuffled(model.nodes)) {
    if (kind == Exporters::answering) start_exporter(node);
    if (kind != Exporters::serving) continue;
    if (dead-- <= 0) detach(loop(), run_exporter(node));
    if (model.busy_nodes > 0) detach(loop(), run_jobs(node));
  }
  run_for(kWarmUp);
}

Fleet::~Fleet() {
  running_ = false;
  run_out();
}

Exporter& Fleet::start_exporter(size_t node) {
  return *(exporters_[node] = std::make_shared<Exporter>(*this, node, Clock::now()));
}

std::shared_ptr<Exporter> Fleet::exporter(size_t node) {
  if (kind_ == Exporters::on_call && !exporters_[node]) {
    exporters_[node] = std::make_shared<Exporter>(*this, node, Clock::now() - kWarmUp);
    detach(loop(), dismiss_when_unused(node));
  }
  return exporters_[node];
}

Async<> Fleet::dismiss_when_unused(size_t node) {
  for (int unused = 0; unused < 2; unused = exporters_[node].use_count() == 1 ? unused + 1 : 0)
    co_await sleep_for(3s);
  // Its last look at the counters may still be due.
  const auto leaving = std::exchange(exporters_[node], nullptr);
  co_await sleep_for(1s);
}

Async<> Fleet::run_exporter(size_t node) {
  co_await sleep_for(dice.between(0s, 5s));
  StoredState stored;
  while (running_) {
    auto& exporter = start_exporter(node);
    exporter.node.restore(stored, Clock::now());
    exporter.node.take_events();  // a fault that stood is no new alarm
    exporter.serve();
    co_await sleep_for(dice.waiting_time(model.between_crashes));
    exporter.crash();
    stored = exporter.node.state();
    // Long enough for all that it had begun to have ended.
    co_await sleep_for(dice.between(30s, 2min));
  }
}

Async<> Fleet::run_jobs(size_t node) {
  const auto idle_length = scaled(model.job_length, 1 / model.busy_nodes - 1);
  for (bool busy = dice.chance(model.busy_nodes); running_; busy = !busy) {
    set_job(node, busy ? std::optional(Job::of(model.jobs, dice, Clock::now())) : std::nullopt);
    co_await sleep_for(dice.waiting_time(busy ? model.job_length : idle_length));
  }
}

void Fleet::set_job(size_t node, const std::optional<Job>& job) {
  const bool polled = hosts.job(node).has_value();
  for (size_t rail = 0; rail < kRails; ++rail) fabric.traffic(node, rail, Clock::now());
  hosts.set_job(node, job);
  if (job && !polled) detach(loop(), poll_during_job(node));
}

// The exporter polls its byte counters all the time. Polls of an idle node change nothing, and are left out.
Async<> Fleet::poll_during_job(size_t node) {
  for (bool busy = true; busy && running_;) {
    busy = hosts.job(node).has_value();
    if (exporters_[node]) exporters_[node]->poll_ports(false);
    co_await sleep_for(TrafficWatch::kSampleInterval);
  }
}

}  // namespace fabricprobe::sim
