#include "tests/sim/session.hpp"

namespace fabricprobe::sim {
namespace {

constexpr Duration kDialPatience = 2s;
constexpr Duration kQueuePairSetUp = 2ms;
constexpr Duration kLightDeadline = 250ms;
constexpr Duration kJobWatch = 60ms;

// For that many messages in a row. Now and then TCP has to send one again.
Duration travel_time(Fleet& fleet, int messages = 1) {
  const Duration resend = fleet.dice.chance(0.0005 * messages) ? 200ms : 0ms;
  return messages * fleet.dice.between(100us, 1ms) + resend;
}

// Leaves `answer` empty if the other exporter is away.
Process call(Fleet& fleet, Exporter& caller, Exporter& callee, std::optional<NodeView>& answer) {
  auto& loop = fleet.loop;
  const NodeView greeting = caller.node().view(loop.now());
  co_await loop.sleep(travel_time(fleet, 5));
  if (!callee.alive()) {
    co_await loop.sleep(kDialPatience);
    co_return;
  }
  callee.node().met(greeting, loop.now());
  answer = callee.node().view(loop.now());
  co_await loop.sleep(travel_time(fleet));
  caller.node().met(*answer, loop.now());
}

// Awaiting it claims one node's lease, and says whether that was granted in time.
class LeaseClaim {
 public:
  LeaseClaim(Loop& loop, Lease& lease, uint64_t group) : loop_(loop), lease_(lease), group_(group) {}
  LeaseClaim(const LeaseClaim&) = delete;
  LeaseClaim& operator=(const LeaseClaim&) = delete;
  ~LeaseClaim() {
    if (ticket_) lease_.release(*ticket_);
  }

  bool await_ready() {
    ticket_ = lease_.claim(group_, [this] {
      granted_ = true;
      if (waiter_) wake(loop_, *waiter_);
    });
    return granted_;
  }
  void await_suspend(std::coroutine_handle<> waiter) {
    waiter_ = std::make_shared<std::coroutine_handle<>>(waiter);
    give_up_later(loop_, waiter_).detach();
  }
  bool await_resume() const { return granted_; }

 private:
  using Waiter = std::shared_ptr<std::coroutine_handle<>>;

  static void wake(Loop& loop, std::coroutine_handle<>& waiter) {
    if (waiter) loop.resume_at(loop.now(), std::exchange(waiter, nullptr));
  }
  // NOLINTNEXTLINE(performance-unnecessary-value-param): it outlives the claim
  static Process give_up_later(Loop& loop, Waiter waiter) {
    co_await loop.sleep(Lease::kPatience);
    wake(loop, *waiter);
  }

  Loop& loop_;
  Lease& lease_;
  uint64_t group_;
  std::optional<Lease::Ticket> ticket_;
  bool granted_ = false;
  Waiter waiter_;
};

Process sample_once_settled(Loop& loop, EnumMap<Role, Exporter*> ends, size_t rail) {
  co_await loop.sleep(TrafficWatch::kSettleTime);
  for (auto* end : ends.items) end->sample(rail);
}

class Meeting {
 public:
  Meeting(Fleet& fleet, const Task& task, std::vector<ProbeResult>& results)
      : fleet_(fleet),
        loop_(fleet.loop),
        task_(task),
        results_(results),
        ends_{{&fleet.exporter_named(task.initiator), &fleet.exporter_named(task.responder)}} {}

  Process run() {
    std::optional<NodeView> answer;
    co_await call(fleet_, *ends_[Role::initiator], *ends_[Role::responder], answer);
    auto& node = ends_[Role::initiator]->node();
    if (!answer) {
      results_ = missed_meeting(task_, node.view(loop_.now()), {Reason::peer_away});
      for (const auto& result : results_) ends_[Role::initiator]->observe(result, Role::initiator);
      co_return;
    }
    probes_ = plan_meeting(task_, node.meeting_rules(loop_.now()), node.view(loop_.now()), *answer);
    co_await light_probes();
    for (auto& probe : probes_) {
      if (probe.finished()) co_await report(probe);
    }
    for (auto& probe : probes_) {
      if (probe.finished()) continue;
      if (still_connected(probe)) co_await timed_transfer(probe);
      co_await report(probe);
    }
    results_.reserve(probes_.size());
    for (const auto& probe : probes_) results_.push_back(probe.result());
  }

 private:
  bool still_connected(LinkProbe& probe) {
    if (std::ranges::all_of(ends_.items, &Exporter::alive)) return true;
    probe.stop({Reason::peer_away}, Role::responder);
    return false;
  }

  Process light_probes() {
    std::vector<std::pair<LinkProbe*, Measurement>> probes;
    probes.reserve(probes_.size());
    Duration longest{};
    for (auto& probe : probes_) {
      if (probe.finished()) continue;
      probes.emplace_back(&probe,
                          fleet_.fabric.light_probe(Route::of(probe), probe.spec().path, loop_.now()));
      if (probes.back().second.problem) longest = kLightDeadline;
    }
    if (probes.empty()) co_return;
    co_await loop_.sleep(travel_time(fleet_, 4) + kQueuePairSetUp + longest);
    fleet_.probes += probes.size();
    for (const auto& [probe, measured] : probes) {
      if (still_connected(*probe)) probe->light_done(measured);
    }
  }

  Process report(const LinkProbe& probe) {
    ends_[Role::initiator]->observe(probe.result(), Role::initiator);
    co_await loop_.sleep(travel_time(fleet_));
    if (ends_[Role::initiator]->alive()) ends_[Role::responder]->observe(probe.result(), Role::responder);
  }

  Process timed_transfer(LinkProbe& probe) {
    const auto first = leases_first(task_.initiator, task_.responder) ? Role::initiator : Role::responder;
    const auto group = fleet_.dice.next();
    LeaseClaim first_lease(loop_, ends_[first]->node().lease(), group);
    LeaseClaim second_lease(loop_, ends_[other(first)]->node().lease(), group);
    const bool has_first = co_await first_lease;
    if (!has_first) co_return probe.stop({Reason::lease}, first);
    const bool has_second = co_await second_lease;
    if (!has_second) co_return probe.stop({Reason::lease}, other(first));
    const auto route = Route::of(probe);
    if (!still_connected(probe) || !admit(probe, route.rail)) co_return;
    const auto admitted_at = loop_.now();

    co_await loop_.sleep(travel_time(fleet_, 4) + kQueuePairSetUp);
    Flow flow;
    begin_flow(flow, route, probe);
    while (loop_.now() < flow.stops()) co_await loop_.sleep(flow.stops() - loop_.now());
    const auto measured = end_flow(flow, route, probe);

    EnumMap<Role, Observations> aftermath;
    if (probe.falls_short(measured)) {
      aftermath[Role::initiator] = flow.signals;
      co_await loop_.sleep(TrafficWatch::kSettleTime + kJobWatch);
      for (const auto role : values_of<Role>()) {
        ends_[role]->sample(route.rail);
        aftermath[role].job_started =
            ends_[role]->node().port(probe.port(role))->traffic->used_since(admitted_at);
      }
    }
    if (still_connected(probe)) probe.transfer_done(measured, aftermath);
  }

  bool admit(LinkProbe& probe, size_t rail) {
    for (const auto role : values_of<Role>()) {
      ends_[role]->sample(rail);
      auto refusal = ends_[role]->node().admit(probe.port(role), task_.purpose,
                                               probe.spec().transfer->deadline, loop_.now());
      if (!refusal) continue;
      if (role == Role::responder) {
        ends_[Role::initiator]->node().transfer_ended(probe.port(Role::initiator), task_.purpose, 0s,
                                                      loop_.now());
        sample_once_settled(loop_, ends_, rail).detach();
      }
      probe.stop(std::move(*refusal), role);
      return false;
    }
    return true;
  }

  void begin_flow(Flow& flow, const Route& route, const LinkProbe& probe) {
    fleet_.fabric.begin(flow, route, probe.spec(), loop_.now());
    for (const auto* end : ends_.items)
      fleet_.harm.transfer_begins(fleet_.hosts.job_since(end->index()), loop_.now());
  }

  Measurement end_flow(Flow& flow, const Route& route, const LinkProbe& probe) {
    auto measured = fleet_.fabric.end(flow);
    for (const auto role : values_of<Role>()) {
      auto& end = *ends_[role];
      fleet_.harm.transfer_ended(end.index(), route.rail, measured.wire_time, loop_.now());
      end.count_own_bytes(route.rail, measured.bytes);
      end.node().transfer_ended(probe.port(role), task_.purpose, measured.wire_time, loop_.now());
    }
    sample_once_settled(loop_, ends_, route.rail).detach();
    return measured;
  }

  Fleet& fleet_;
  Loop& loop_;
  const Task& task_;
  std::vector<ProbeResult>& results_;
  EnumMap<Role, Exporter*> ends_;
  std::vector<LinkProbe> probes_;
};

}  // namespace

Process perform(Fleet& fleet, Exporter& asker, const Task& task, std::vector<ProbeResult>& results) {
  Meeting meeting(fleet, task, results);
  auto& initiator = fleet.exporter_named(task.initiator);
  if (&initiator == &asker) {
    co_await meeting.run();
    co_return;
  }
  std::optional<NodeView> answer;
  co_await call(fleet, asker, initiator, answer);
  if (!answer) co_return;
  co_await fleet.loop.sleep(travel_time(fleet));
  co_await meeting.run();
  co_await fleet.loop.sleep(travel_time(fleet));
  if (!initiator.alive()) results.clear();
}

}  // namespace fabricprobe::sim
