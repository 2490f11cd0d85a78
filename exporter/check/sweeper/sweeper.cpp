#include "exporter/check/sweeper/sweeper.hpp"

#include <ranges>

#include "exporter/peer/meeting/prober.hpp"

namespace fabricprobe {
namespace {

constexpr int kRepeats = 2;
// A host's first partner may share its leaf, and switches leave some traces unanswered.
// The last ones go to another rail, in case each rail has only one leaf.
constexpr int kScoutingsOnTheRail = 4;
constexpr int kScoutings = 6;
constexpr Duration kLongestInvestigation = 2min;
// Long beside the error of the clocks, so that transfers that should overlap do.
constexpr Duration kTogetherDuration = 200ms;
constexpr Duration kFirstLead = 750ms;
constexpr Duration kClockLifetime = 1min;

}  // namespace

Sweeper::Sweeper(asio::io_context& loop, Participants& hosts, const SweepPlan& plan, SweepJudge& judge,
                 CheckResults& findings, const SweepOptions& options,
                 const std::shared_ptr<const SwitchAddresses>& switches, Progress progress)
    : loop_(loop),
      hosts_(hosts),
      plan_(plan),
      judge_(judge),
      options_(options),
      pass_ratio_(findings.pass_ratio),
      progress_(std::move(progress)),
      random_(options.seed),
      crowding_(findings, plan.participants()),
      coverage_(findings, plan.participants(), switches, random_.next()),
      lead_(kFirstLead),
      retest_done_(loop) {
  judge.set_switches(switches);
  findings.must_cover = options.shape.cover;
}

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

Async<> Sweeper::run() {
  const auto soak_ends = options_.soak ? std::optional(Clock::now() + *options_.soak) : std::nullopt;
  co_await run_pass(std::nullopt);
  while (soak_ends && Clock::now() < *soak_ends) {
    co_await run_pass(soak_ends);
    // So that a soak in which nothing can be measured does not spin.
    co_await sleep_for(50ms);
  }
  crowding_.conclude();
}

Async<> Sweeper::run_pass(std::optional<Time> soak_ends) {
  for (size_t round = 0; round < plan_.rounds() && Clock::now() < soak_ends.value_or(Time::max()); ++round) {
    progress_(soak_ends ? "soaking" : "measuring",
              soak_ends ? 1 - to_seconds(*soak_ends - Clock::now()) / to_seconds(*options_.soak)
                        : static_cast<double>(round) / static_cast<double>(plan_.rounds()));
    auto steps = plan_.steps(round);
    if (options_.shape.cover && round > 0) coverage_.keep_what_is_lacking(steps);
    co_await run_round(std::move(steps), soak_ends);
  }
  if (options_.shape.cover) co_await cover_cables();
  co_await repeat_doubtful();
  judge_.end_pass();
}

Async<> Sweeper::run_round(std::vector<SweepStep> steps, std::optional<Time> soak_ends) {
  const auto over = [&] { return Clock::now() >= soak_ends.value_or(Time::max()); };
  for (auto& step : steps) judge_.enter(step);
  for (const auto& kind : options_.shape.kinds) {
    // Each end of a transfer in GPU memory takes a process, and memory on the GPU.
    if (!kind || kind->memory != Memory::host || over() || !may_crowd()) continue;
    const auto crowded = crowding_.crowd(steps, *kind);
    co_await run_and_trace(crowded);
  }
  for (auto& step : steps) {
    if (!over()) co_await run_what_is_left(step);
    if (judge_.narrow(step)) doubtful_.push_back(std::move(step));
  }
  crowding_.end_round();
}

// While many links are left, pairs collide on the uplinks. Each try that passes most of them makes that
// rarer.
Async<> Sweeper::run_what_is_left(SweepStep step) {
  const auto is_left = [this](const auto&, const auto& link) { return !crowding_.is_measured(link); };
  const auto all = step.link_count();
  for (auto before = SIZE_MAX; step.keep_links(is_left);) {
    const auto left = step.link_count();
    step.tentative = !step.together && !options_.shape.one_at_a_time && step.meetings.size() > 1 &&
                     10 * left > all && left < before / 2;
    before = left;
    co_await run_and_trace(step);
    if (!step.tentative) break;
  }
}

// Jobs anywhere in the fleet may share the uplinks, so beside them a host loads one port at a time.
bool Sweeper::may_crowd() const {
  const auto may_have_a_job = [](const PortView& port) { return !port.unusable && port.occupied; };
  const auto sees_jobs = [&](size_t participant) {
    const auto& view = hosts_.view(participant);
    return view.job_ago || std::ranges::any_of(view.ports, may_have_a_job);
  };
  return !options_.shape.one_at_a_time && !options_.shape.cross_rail &&
         std::ranges::none_of(std::views::iota(0UZ, plan_.participants().size()), sees_jobs);
}

Async<> Sweeper::learn_leaves() {
  for (int i = 0; i < kScoutings; ++i) {
    const auto scouts = coverage_.scouts(options_.shape.kinds.front());
    std::vector<Errand> errands;
    for (const auto& scout : scouts) {
      auto task = tuned(judge_.task_for(scout));
      task.trace = TracePlan{.asks_twice = false};
      task.rail_shift = i < kScoutingsOnTheRail ? 0 : 1;
      errands.push_back({scout.initiator, {scout.responder, std::move(task)}});
    }
    const auto traces = co_await run_errands(std::move(errands));
    for (const auto& [scout, list] : std::views::zip(scouts, traces)) coverage_.record_leaves(scout, list);
  }
}

Async<> Sweeper::cover_cables() {
  co_await learn_leaves();
  // A READ's data takes the way back, which no trace shows.
  auto kind = options_.shape.kinds.front();
  if (kind && kind->operation == Operation::read) kind->operation = Operation::write;
  for (auto aims = coverage_.next_aims(kind); !aims.empty(); aims = coverage_.next_aims(kind)) {
    progress_("covering cables", 1);
    co_await sleep_for(kTraceInterval);
    std::vector<Errand> searches;
    for (auto& [meeting, search] : aims) {
      meeting.flow_label = flow_label_from(random_.next());
      auto task = tuned(judge_.task_for(meeting));
      task.trace = search;
      searches.push_back({meeting.initiator, {meeting.responder, std::move(task)}});
    }
    const auto traces = co_await run_errands(std::move(searches));

    std::vector<Route> routes;
    for (const auto& [aim, found] : std::views::zip(aims, traces)) {
      if (found.empty() || !std::ranges::contains(found.front().hops, aim.search.address)) continue;
      auto& meeting = routes.emplace_back(aim.meeting, found.front().hops).meeting;
      meeting.flow_label = found.front().flow_label;
      meeting.steered = true;
    }
    co_await probe_routes(std::move(routes));
  }
  coverage_.list_missed(kind);
}

// Routes that share a cable take turns.
Async<> Sweeper::probe_routes(std::vector<Route> routes) {
  while (!routes.empty()) {
    SweepStep step;
    std::vector<Hops> running;
    std::set<std::string> taken;
    for (auto& route : std::exchange(routes, {})) {
      const auto cables = route.hops | std::views::drop(1);
      if (std::ranges::any_of(cables, [&](const auto& hop) { return !hop.empty() && taken.contains(hop); })) {
        routes.push_back(std::move(route));
        continue;
      }
      taken.insert(cables.begin(), cables.end());
      step.meetings.push_back(std::move(route.meeting));
      running.push_back(std::move(route.hops));
    }
    judge_.enter(step);
    const auto results = co_await run_step(step);
    for (const auto& [hops, result] : std::views::zip(running, results)) {
      if (!result.empty() && !result.front().skipped()) coverage_.record_route(hops);
    }
    if (judge_.narrow(step)) doubtful_.push_back(std::move(step));
  }
}

Async<> Sweeper::repeat_doubtful() {
  for (int repeat = 0; repeat <= kRepeats && (repeat == 0 || !doubtful_.empty()); ++repeat) {
    progress_("retesting", repeat / (kRepeats + 1.0));
    co_await investigate();
    auto steps = std::exchange(doubtful_, {});
    if (repeat == kRepeats) break;
    for (auto& step : steps) {
      if (!judge_.narrow(step)) continue;
      co_await run_and_trace(step);
      if (judge_.narrow(step)) doubtful_.push_back(std::move(step));
    }
  }
}

Async<Sweeper::Results> Sweeper::run_step(const SweepStep& step) {
  if (step.together && Clock::now() >= clocks_due_) {
    co_await hosts_.compare_clocks();
    clocks_due_ = Clock::now() + kClockLifetime;
  }
  const auto group = random_.next();
  const auto start_at = std::chrono::system_clock::now() + lead_;
  std::vector<Errand> errands;
  for (const auto& meeting : step.meetings) {
    auto task = tuned(judge_.task_for(meeting));
    auto& tuning = *task.tuning;
    tuning.rails_at_once = meeting.rails_at_once;
    tuning.steered = meeting.steered;
    if (step.together || step.crowded) tuning.group = group;
    if (step.together) {
      tuning.start_at = start_at + hosts_.clock_offset(meeting.initiator);
      tuning.duration = tuning.duration.value_or(kTogetherDuration);
      tuning.ports_on_slot = meeting.ports_on_slot;
    }
    errands.push_back({meeting.initiator, {meeting.responder, std::move(task)}});
  }
  auto results = co_await run_errands(std::move(errands));
  const auto late = [](const auto& list) { return !list.empty() && list.front().has(Reason::host_stall); };
  if (step.together && std::ranges::any_of(results, late)) lead_ = std::min(2 * lead_, kLongestLead - 1s);
  if (step.crowded || step.tentative) crowding_.sift(step, results);
  judge_.record(step, results, pass_ratio_, Clock::now());
  co_return results;
}

// Each initiator gets all of its own in one request.
Async<Sweeper::Results> Sweeper::run_errands(std::vector<Errand> errands) {
  std::map<size_t, std::vector<size_t>> batches;
  for (size_t i = 0; i < errands.size(); ++i) batches[errands[i].initiator].push_back(i);
  std::vector<Async<Results>> requests;
  for (const auto& [initiator, batch] : batches) {
    std::vector<Participants::Order> orders;
    size_t transfers = 0;
    for (const auto i : batch)
      transfers += orders.emplace_back(std::move(errands[i].order)).task.ports.size();
    requests.push_back(hosts_.measure(initiator, std::move(orders), patience(transfers)));
  }
  auto answers = co_await all_of(loop_, std::move(requests));
  Results results(errands.size());
  for (auto [batch, answer] : std::views::zip(batches, answers)) {
    for (auto [i, list] : std::views::zip(batch.second, answer)) results[i] = std::move(list);
    judge_.update(batch.first, hosts_.view(batch.first));
  }
  co_return results;
}

Async<> Sweeper::run_and_trace(const SweepStep& step) {
  const auto results = co_await run_step(step);
  if (options_.shape.cover) co_return;
  std::vector<Errand> errands;
  for (const auto& [meeting, list] : std::views::zip(step.meetings, results)) {
    for (auto& task : coverage_.traces_after(list))
      errands.push_back({meeting.initiator, {meeting.responder, tuned(std::move(task))}});
  }
  const auto traces = co_await run_errands(std::move(errands));
  for (const auto& trace : traces | std::views::join) coverage_.record_route(trace.hops);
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
