#include "exporter/peer/meeting/reservation.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kJobWatch = 60ms;
// What a halted transfer can still have in the fabric's queues.
constexpr uint64_t kStragglerBytes = 2 * kMiB;

bool any_rose(std::initializer_list<Counter> signals, const Counters& before, const Counters& after) {
  return std::ranges::any_of(signals, [&](Counter signal) {
    return before[signal] && after[signal] && after[signal]->value > before[signal]->value;
  });
}

bool congestion_rose(const Counters& before, const Counters& after) {
  return any_rose({Counter::transmit_wait, Counter::congestion_notifications, Counter::ecn_marks}, before,
                  after);
}

// Not the timeouts, which a stalled peer can cause too.
bool resends_rose(const Counters& before, const Counters& after) {
  return any_rose({Counter::sequence_errors}, before, after);
}

// Ends the time in which the port's traffic is not judged, as early as its counters allow.
Async<> settle(Prober& prober, PortId port) {
  co_await sleep_for(TrafficWatch::kSettleTime);
  co_await prober.sample(port, false);
}

}  // namespace

Reservation::~Reservation() {
  if (admitted_)
    prober_.node.transfer_ended(admitted_->port, admitted_->purpose, admitted_->plan.deadline, Clock::now());
  if (ticket_) prober_.node.lease().release(*ticket_);
}

Async<bool> Reservation::take_lease(uint64_t group, Duration patience) {
  const Future<bool> granted(prober_.loop);
  ticket_ = prober_.node.lease().claim(group, [granted] { granted.set(true); });
  const auto held = co_await granted.get(Clock::now() + patience);
  co_return held.has_value();
}

Async<std::optional<Problem>> Reservation::admit(PortId port, Purpose purpose, TransferPlan plan,
                                                 Consent consent) {
  if (!co_await prober_.sample(port, true)) co_return Problem{Reason::traffic_unknown};
  if (const auto* local = prober_.node.port(port); local != nullptr && plan.memory == Memory::cuda) {
    if (auto obstacle = prober_.node.gpu_obstacle(*local, purpose == Purpose::check, Clock::now()))
      co_return obstacle;
  }
  auto refusal = prober_.node.admit(port, purpose, plan.deadline, Clock::now(), consent);
  if (!refusal) admitted_ = Admitted{port, purpose, plan, Clock::now(), prober_.node.port(port)->counters};
  co_return refusal;
}

Async<Observations> Reservation::finish(Finish outcome) {
  Observations aftermath;
  if (!admitted_) co_return aftermath;
  const auto transfer = *std::exchange(admitted_, std::nullopt);
  auto& node = prober_.node;
  node.transfer_ended(transfer.port, transfer.purpose, std::min(outcome.wire_time, transfer.plan.deadline),
                      Clock::now(), outcome.bytes);
  if (!outcome.falls_short) {
    detach(prober_.loop, settle(prober_, transfer.port));
    co_return aftermath;
  }
  co_await settle(prober_, transfer.port);
  bool counts_late = false;
  if (auto* port = node.port(transfer.port)) {
    if (!outcome.complete) port->traffic->excuse(kStragglerBytes, Clock::now());
    counts_late = port->traffic->counts_late();
  }
  // The QPs are gone, and other rails need not wait for the counters.
  if (counts_late) node.lease().release(*std::exchange(ticket_, std::nullopt));
  co_await sleep_for(counts_late ? TrafficWatch::kLateSettleTime : kJobWatch);
  co_await prober_.sample(transfer.port, true);
  if (const auto* port = node.port(transfer.port)) {
    aftermath.job_started = node.settings().probe.quiet_period > 0s && port->traffic->used_since(transfer.at);
    aftermath.congested = congestion_rose(transfer.counters, port->counters);
    aftermath.resent = resends_rose(transfer.counters, port->counters);
  }
  co_return aftermath;
}

}  // namespace fabricprobe
