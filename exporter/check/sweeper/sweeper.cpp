#include "exporter/check/sweeper/sweeper.hpp"

#include "exporter/peer/meeting/prober.hpp"

namespace fabricprobe {
namespace {

constexpr int kRepeats = 2;
constexpr Duration kLongestInvestigation = 2min;
// Long beside the error of the clocks, so that transfers that should overlap do.
constexpr Duration kTogetherDuration = 200ms;
constexpr Duration kFirstLead = 750ms;
constexpr Duration kClockLifetime = 1min;

}  // namespace

Sweeper::Sweeper(asio::io_context& loop, Participants& hosts, SweepJudge& judge, const SweepOptions& options,
                 double pass_ratio, Progress progress)
    : loop_(loop),
      hosts_(hosts),
      judge_(judge),
      options_(options),
      pass_ratio_(pass_ratio),
      progress_(std::move(progress)),
      random_(fresh_seed()),
      lead_(kFirstLead),
      retest_done_(loop) {}

Task Sweeper::tuned(Task task) const {
  task.purpose = Purpose::check;
  task.tuning = options_.tuning;
  return task;
}

Duration Sweeper::patience(size_t transfers) const {
  const auto& tuning = options_.tuning;
  const auto each =
      tuning.timeout.value_or(tuning.messages ? kMaxTransferTime : 2 * tuning.duration.value_or(1s));
  return kTaskPatience +
         static_cast<int64_t>(transfers) *
             (each + Lease::kPatience +
              2 * extra_patience(options_.shape.kinds.back().value_or(TransferKind()).memory));
}

Async<> Sweeper::run(const SweepPlan& plan) {
  const auto soak_ends = options_.soak ? std::optional(Clock::now() + *options_.soak) : std::nullopt;
  co_await run_pass(plan, std::nullopt);
  while (soak_ends && Clock::now() < *soak_ends) co_await run_pass(plan, soak_ends);
}

Async<> Sweeper::run_pass(const SweepPlan& plan, std::optional<Time> soak_ends) {
  const auto over = [&] { return soak_ends && Clock::now() >= *soak_ends; };
  std::vector<SweepStep> doubtful;
  for (size_t round = 0; round < plan.rounds() && !over(); ++round) {
    auto steps = plan.steps(round);
    for (size_t i = 0; i < steps.size() && !over(); ++i) {
      const double done =
          (static_cast<double>(round) + static_cast<double>(i) / static_cast<double>(steps.size())) /
          static_cast<double>(plan.rounds());
      progress_(soak_ends ? "soaking" : "measuring",
                soak_ends ? 1 - to_seconds(*soak_ends - Clock::now()) / to_seconds(*options_.soak) : done);
      judge_.enter(steps[i]);
      co_await run_step(steps[i]);
      if (judge_.narrow(steps[i])) doubtful.push_back(std::move(steps[i]));
    }
  }
  for (int repeat = 0; repeat <= kRepeats && (repeat == 0 || !doubtful.empty()); ++repeat) {
    progress_("retesting", repeat / (kRepeats + 1.0));
    co_await investigate();
    if (repeat == kRepeats) break;
    std::vector<SweepStep> left;
    for (auto& step : doubtful) {
      if (!judge_.narrow(step)) continue;
      co_await run_step(step);
      if (judge_.narrow(step)) left.push_back(std::move(step));
    }
    doubtful = std::move(left);
  }
  judge_.end_pass();
  // So that a soak in which nothing can be measured does not spin.
  if (soak_ends) co_await sleep_for(50ms);
}

Async<> Sweeper::run_step(const SweepStep& step) {
  if (step.together && Clock::now() >= clocks_due_) {
    co_await hosts_.compare_clocks();
    clocks_due_ = Clock::now() + kClockLifetime;
  }
  struct Batch {
    std::vector<size_t> meetings;
    std::vector<Participants::Order> orders;
    size_t transfers = 0;
  };
  std::map<size_t, Batch> batches;
  const auto group = random_.next();
  const auto start_at = std::chrono::system_clock::now() + lead_;
  for (size_t i = 0; i < step.meetings.size(); ++i) {
    const auto& meeting = step.meetings[i];
    auto task = tuned(judge_.task_for(meeting));
    if (auto& tuning = *task.tuning; step.together) {
      tuning.group = group;
      tuning.start_at = start_at + hosts_.clock_offset(meeting.initiator);
      tuning.duration = tuning.duration.value_or(kTogetherDuration);
      tuning.ports_on_slot = meeting.ports_on_slot;
    }
    auto& batch = batches[meeting.initiator];
    batch.meetings.push_back(i);
    batch.orders.push_back({meeting.responder, std::move(task)});
    batch.transfers += meeting.links.size();
  }
  std::vector<Future<std::vector<std::vector<ProbeResult>>>> running;
  running.reserve(batches.size());
  for (auto& [initiator, batch] : batches) {
    running.push_back(
        start(loop_, hosts_.measure(initiator, std::move(batch.orders), patience(batch.transfers))));
  }
  std::vector<std::vector<ProbeResult>> results(step.meetings.size());
  auto future = running.begin();
  for (const auto& [initiator, batch] : batches) {
    auto answers = co_await (future++)->get();
    for (size_t i = 0; i < batch.meetings.size(); ++i) results[batch.meetings[i]] = std::move((*answers)[i]);
    judge_.update(initiator, hosts_.view(initiator));
  }
  const auto late = [](const auto& list) { return !list.empty() && list.front().has(Reason::host_stall); };
  if (step.together && std::ranges::any_of(results, late)) lead_ = std::min(2 * lead_, kLongestLead - 1s);
  judge_.record(step, results, pass_ratio_, Clock::now());
  co_await trace_routes(step, results);
}

Async<> Sweeper::trace_routes(const SweepStep& step, std::span<const std::vector<ProbeResult>> results) {
  std::vector<Future<std::vector<std::vector<ProbeResult>>>> running;
  for (size_t i = 0; i < results.size(); ++i) {
    std::vector<Participants::Order> orders;
    for (auto& task : judge_.traces_after(results[i]))
      orders.push_back({step.meetings[i].responder, tuned(std::move(task))});
    if (!orders.empty())
      running.push_back(
          start(loop_, hosts_.measure(step.meetings[i].initiator, std::move(orders), kTaskPatience)));
  }
  for (const auto& future : running) {
    const auto traces = co_await future.get();
    judge_.record_traces(*traces);
  }
}

Async<> Sweeper::investigate() {
  const auto limit = Clock::now() + kLongestInvestigation;
  while (judge_.investigating() && Clock::now() < limit) {
    for (auto& retest : judge_.due(Clock::now())) {
      ++retests_running_;
      detach(loop_, run_retest(std::move(retest)));
    }
    co_await retest_done_.wait(Clock::now() + 50ms);
  }
  while (retests_running_ > 0) co_await retest_done_.wait(Time::max());
}

Async<> Sweeper::run_retest(SweepJudge::Retest retest) {
  std::vector<Participants::Order> orders;
  orders.push_back({retest.responder, tuned(retest.task)});
  auto results = co_await hosts_.measure(retest.initiator, std::move(orders), patience(1));
  judge_.retest_done(retest, results.front(), Clock::now());
  --retests_running_;
  retest_done_.raise();
}

}  // namespace fabricprobe
