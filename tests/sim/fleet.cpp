#include "tests/sim/fleet.hpp"

#include "tests/sim/session.hpp"

namespace fabricprobe::sim {
namespace {

constexpr Duration kPollInterval = TrafficWatch::kSampleInterval;
constexpr Duration kWarmUp = 30s;

}  // namespace

Exporter::Exporter(Fleet& fleet, size_t index)
    : fleet_(fleet),
      index_(index),
      skew_(fleet.dice.between(-fleet.model.clock_skew, fleet.model.clock_skew)) {}

void Exporter::start() {
  const auto stored = node_ ? node_->state() : StoredState();
  boot(node_.emplace(fleet_.dice.next()), fleet_.model, fleet_.cluster, index_, fleet_.loop.now());
  node_->restore(stored, fleet_.loop.now());
  node_->take_events();  // a fault that stood is no new alarm
  alive_ = true;
  sample_all();
  after_activity();
}

bool Exporter::ready() {
  return alive_ && !fleet_.hosts.job_since(index_) &&
         std::ranges::none_of(node_->view(fleet_.loop.now()).ports,
                              [](const PortView& port) { return port.occupied.has_value(); });
}

void Exporter::observe(const ProbeResult& result, Role role) {
  if (!alive_) return;
  node_->observe(result, role, fleet_.loop.now());
  after_activity();
}

void Exporter::sample(size_t rail) {
  if (!alive_) return;
  const auto bytes = own_bytes_[rail] + fleet_.hosts.job_bytes(index_, fleet_.loop.now());
  node_->sample_traffic(port_on(rail), Traffic{bytes, bytes}, fleet_.loop.now());
}

void Exporter::sample_all() {
  for (size_t rail = 0; rail < kRails; ++rail) sample(rail);
}

// The seed sets the date, and with it the round at which the tournament is joined.
WallTime Exporter::wall_time() const {
  const Duration date = std::chrono::seconds(mix(fleet_.model.seed) % 1'000'000'000);
  return WallTime(date + fleet_.loop.now().time_since_epoch() + skew_);
}

void Exporter::after_activity() {
  const auto now = fleet_.loop.now();
  for (auto& event : node_->take_events()) {
    if (event.raised) fleet_.alarms.push_back({index_, now, std::move(event.fault)});
  }
  if (const auto due = now + node_->time_to_next(now, wall_time()); due < next_wake_) wake_at(due).detach();
}

Process Exporter::wake_at(Time at) {
  next_wake_ = at;
  co_await fleet_.loop.sleep(at - fleet_.loop.now());
  if (next_wake_ != at) co_return;
  next_wake_ = Time::max();
  if (!alive_ || !fleet_.loop.running()) co_return;
  for (auto& task : node_->due(at, wall_time())) run_task(std::move(task)).detach();
  after_activity();
}

Process Exporter::run_task(Task task) {
  std::vector<ProbeResult> results;
  co_await perform(fleet_, *this, task, results);
  if (!alive_) co_return;
  node_->task_done(task, results, fleet_.loop.now());
  // A stand-in is due at once, which time_to_next() does not tell.
  wake_at(fleet_.loop.now()).detach();
}

Fleet::Fleet(const Model& cluster_model)
    : model(cluster_model),
      cluster(make_cluster(model)),
      dice(model.seed),
      hosts(model),
      fabric(model, hosts),
      harm(model.nodes) {
  for (size_t i = 0; i < model.nodes; ++i) exporters.emplace_back(*this, i);
  auto dead = std::lround(model.dead_exporters * static_cast<double>(model.nodes));
  for (const auto node : dice.shuffled(model.nodes)) {
    if (dead-- <= 0) run_exporter(exporters[node]).detach();
    if (model.busy_nodes > 0) run_jobs(node).detach();
  }
  loop.run_for(kWarmUp);
}

Process Fleet::run_exporter(Exporter& exporter) {
  co_await loop.sleep(dice.between(0s, 5s));
  while (loop.running()) {
    exporter.start();
    co_await loop.sleep(dice.waiting_time(model.between_crashes));
    exporter.crash();
    // Long enough for every meeting that used the old Node to have ended.
    co_await loop.sleep(dice.between(30s, 2min));
  }
}

Process Fleet::run_jobs(size_t node) {
  const auto idle_length = scaled(model.job_length, 1 / model.busy_nodes - 1);
  for (bool running = dice.chance(model.busy_nodes); loop.running(); running = !running) {
    set_job(node, running);
    co_await loop.sleep(dice.waiting_time(running ? model.job_length : idle_length));
  }
}

void Fleet::set_job(size_t node, bool running) {
  if (running == hosts.job_since(node).has_value()) return;
  hosts.set_job(node, running, loop.now());
  if (running) poll_during_job(node).detach();
}

// The exporter polls its byte counters all the time. Polls of an idle node change nothing, and are left out.
Process Fleet::poll_during_job(size_t node) {
  const auto job = hosts.job_since(node);
  exporters[node].sample_all();
  while (loop.running() && hosts.job_since(node) == job) {
    co_await loop.sleep(kPollInterval);
    exporters[node].sample_all();
  }
}

}  // namespace fabricprobe::sim
