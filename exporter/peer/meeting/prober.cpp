#include "exporter/peer/meeting/prober.hpp"

#include <spdlog/spdlog.h>

#include "exporter/peer/meeting/initiator.hpp"

namespace fabricprobe {
namespace {

// The wall clock can step, so even a long sleep is cut into pieces.
constexpr Duration kLongestSleep = 1s;

}  // namespace

Prober::Prober(asio::io_context& event_loop, uint64_t seed)
    : loop(event_loop), node(seed), random(mix(seed)), activity(loop) {}

void Prober::start_due_tasks() {
  for (auto& task : node.due(Clock::now(), wall_time())) detach(loop, run_task(std::move(task)));
}

Async<bool> Prober::wait_for_work() {
  const auto now = Clock::now();
  wakes_at_ = now + std::min(node.time_to_next(now, wall_time()), kLongestSleep);
  return activity.wait(wakes_at_);
}

Async<> Prober::run_task(Task task) {
  const auto results = co_await perform(task);
  node.task_done(task, results, Clock::now());
  activity.raise();
}

void Prober::observe(const ProbeResult& result, Role role) {
  node.observe(result, role, Clock::now());
  if (node.has_events() || node.diagnosis().next_due() < wakes_at_) activity.raise();
  if (role != Role::initiator || !spdlog::should_log(spdlog::level::debug)) return;
  const auto& [mine, theirs] = result.ends.items;
  spdlog::debug(
      "{} {} {} to {} {} label {}: {} {} {}", name_of(result.purpose),
      result.transfer ? name_of(result.transfer->operation) : "light", to_string(mine.port), theirs.node,
      to_string(theirs.port), result.flow_label, result.problem ? name_of(result.problem->reason) : "pass",
      result.bandwidth ? to_string(*result.bandwidth) : "", result.problem ? result.problem->detail : "");
}

std::vector<DatedFault> Prober::findings() {
  node.review(Clock::now());
  auto findings = node.findings();
  findings.resize(std::min(findings.size(), kMaxFindings));
  return dated(findings, Now());
}

Hello Prober::greeting(const std::string& to) {
  return {to, node.view(Clock::now()), wall_time(), node.settings().membership.cluster->members().digest()};
}

void Prober::greeted_by(const Hello& hello) { node.met(hello.node, Clock::now()); }

Async<Attempt<Call>> Prober::call(std::string peer) {
  auto hello = greeting(peer);
  auto call = co_await dial(std::move(hello));
  if (call) {
    greeted_by(call->hello);
  } else if (peer != node.settings().membership.name) {
    node.missed(peer, call.error(), Clock::now());
  }
  co_return call;
}

Async<std::vector<ProbeResult>> Prober::perform(Task task) {
  if (task.initiator == node.settings().membership.name) return initiate(*this, std::move(task));
  return delegate(std::move(task));
}

Async<Measured> Prober::measure(Measure request) {
  const auto& membership = node.settings().membership;
  std::vector<Future<std::vector<ProbeResult>>> running;
  for (auto& task : request.tasks) {
    const auto contact =
        std::ranges::find(request.contacts, task.responder, [](const Hello& h) { return h.node.name; });
    if (contact != request.contacts.end()) learn_addresses(*contact);
    if (task.purpose == Purpose::check) node.hold_schedule(Clock::now());
    task.initiator = membership.name;
    // A check may take in hosts that are not members yet.
    if (contact != request.contacts.end() || membership.cluster->members().find(task.responder)) {
      running.push_back(start(loop, initiate(*this, std::move(task))));
    } else {
      running.emplace_back(loop).set({});
    }
  }
  Measured answer;
  for (const auto& future : running) {
    auto results = co_await future.get();
    answer.results.push_back(std::move(*results));
  }
  if (request.tasks.empty()) {
    answer.findings = findings();
    for (const auto& port : node.ports())
      answer.hardware.push_back(PortFacts::of(port.report.port, port.counters));
  }
  answer.node = greeting({});
  co_return answer;
}

Async<std::vector<ProbeResult>> Prober::delegate(Task task) {
  std::vector<ProbeResult> results;
  const auto reached = co_await call(task.initiator);
  if (!reached) co_return results;
  try {
    Measure measure;
    measure.tasks.push_back(std::move(task));
    co_await reached->channel->send(std::move(measure));
    auto answer = co_await reached->channel->expect<Measured>(kTaskPatience);
    if (!answer.results.empty()) results = std::move(answer.results.front());
  } catch (const ChannelError& failed) {
    spdlog::debug("{} did not measure as asked: {}", reached->hello.node.name, failed.what());
  }
  co_return results;
}

}  // namespace fabricprobe
