#include "exporter/peer/meeting/reservation.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kJobWatch = 60ms;
// What a halted transfer can still have in the fabric's queues.
constexpr uint64_t kStragglerBytes = 2 * kMiB;

// Longer than the gaps in a job's exchange, so that silence means that it computes.
constexpr Duration kSilence = 100ms;

bool congestion_rose(const Counters& before, const Counters& after) {
  constexpr std::array kSignals{Counter::transmit_wait, Counter::congestion_notifications,
                                Counter::ecn_marks};
  // One that is stuck at its ceiling cannot show that there was none.
  return std::ranges::any_of(kSignals, [&](Counter signal) {
    return before[signal] && after[signal] &&
           (after[signal]->saturated || after[signal]->value > before[signal]->value);
  });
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
  if (counting_) prober_.node.count_ended(*counting_, Clock::now());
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
  const Admitted transfer{std::move(port), purpose, plan, Clock::now()};
  if (purpose != Purpose::spot_check) co_return begin(transfer, consent);

  if (auto refusal = prober_.node.refusal(transfer.port, purpose, plan.deadline, transfer.at))
    co_return refusal;
  // A first short look, which spares the NIC the queue pairs while the job is sending.
  if (!co_await stays_silent(transfer, TrafficWatch::kSettleTime)) co_return Problem{Reason::busy};
  listening_ = transfer;
  co_return std::nullopt;
}

std::optional<Problem> Reservation::begin(Admitted transfer, const Consent& consent) {
  transfer.at = Clock::now();
  auto refusal =
      prober_.node.admit(transfer.port, transfer.purpose, transfer.plan.deadline, transfer.at, consent);
  if (refusal) return refusal;
  transfer.counters = prober_.node.port(transfer.port)->counters;
  admitted_ = std::move(transfer);
  return std::nullopt;
}

Async<bool> Reservation::stays_silent(Admitted transfer, Duration time) {
  co_await sleep_for(transfer.at + time - Clock::now());
  const bool seen = co_await prober_.sample(transfer.port, false);
  const auto* port = prober_.node.port(transfer.port);
  co_return seen&& port != nullptr && !port->traffic->used_since(transfer.at + 1ms);
}

Async<std::optional<Problem>> Reservation::confirm() {
  const auto transfer = std::exchange(listening_, std::nullopt);
  if (!transfer) co_return std::nullopt;
  const auto* port = prober_.node.port(transfer->port);
  const auto time =
      port != nullptr && port->traffic->counts_late() ? TrafficWatch::kLateSettleTime : kSilence;
  if (!co_await stays_silent(*transfer, time)) co_return Problem{Reason::busy};
  co_return begin(*transfer, {});
}

std::optional<Problem> Reservation::admit_count(const PortId& port, const ProbeSpec& spec,
                                                const Consent& consent) {
  auto refusal = prober_.node.admit_count(port, spec, Clock::now(), consent);
  if (!refusal) counting_ = port;
  return refusal;
}

Async<Observations> Reservation::finish(Finish outcome) {
  Observations aftermath;
  if (counting_)
    aftermath.job_started = prober_.node.count_ended(*std::exchange(counting_, std::nullopt), Clock::now());
  if (!admitted_) co_return aftermath;
  const auto transfer = *std::exchange(admitted_, std::nullopt);
  auto& node = prober_.node;
  node.transfer_ended(transfer.port, transfer.purpose, std::min(outcome.wire_time, transfer.plan.deadline),
                      Clock::now(), outcome.bytes);
  const bool was_spot_check = transfer.purpose == Purpose::spot_check && outcome.bytes > 0;
  if (!outcome.falls_short && !was_spot_check) {
    detach(prober_.loop, settle(prober_, transfer.port));
    co_return aftermath;
  }
  co_await settle(prober_, transfer.port);
  bool counts_late = false;
  if (auto* port = node.port(transfer.port)) {
    if (!outcome.complete) port->traffic->excuse(kStragglerBytes, Clock::now());
    aftermath.job_started = was_spot_check && port->traffic->met_other_traffic(outcome.bytes);
    counts_late = port->traffic->counts_late();
  }
  // The QPs are gone, and other rails need not wait for the counters.
  if (counts_late) node.lease().release(*std::exchange(ticket_, std::nullopt));
  // A job that goes on after a spot check is no news.
  const bool watches = counts_late || !was_spot_check;
  if (watches) co_await sleep_for(counts_late ? TrafficWatch::kLateSettleTime : kJobWatch);
  co_await prober_.sample(transfer.port, true);
  if (const auto* port = node.port(transfer.port)) {
    aftermath.job_started |=
        watches && node.settings().probe.quiet_period > 0s && port->traffic->used_since(transfer.at);
    aftermath.congested = congestion_rose(transfer.counters, port->counters);
    aftermath.resent = resends_in(port->counters) > resends_in(transfer.counters);
  }
  co_return aftermath;
}

Async<> add_reservation(Prober& prober, Reservations& reservations, uint64_t group) {
  co_await reservations.emplace_back(prober).take_lease(group, 0s);
}

Async<std::vector<Observations>> finish_all(Prober& prober, Reservations& reservations,
                                            std::vector<Finish> outcomes) {
  std::vector<Async<Observations>> finishing;
  for (auto& reservation : reservations) finishing.push_back(reservation.finish(outcomes[finishing.size()]));
  return all_of(prober.loop, std::move(finishing));
}

}  // namespace fabricprobe
