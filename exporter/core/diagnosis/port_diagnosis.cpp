#include "exporter/core/diagnosis/port_diagnosis.hpp"

#include "exporter/core/diagnosis/port_conditions.hpp"
#include "exporter/core/verdict/expected_rate.hpp"

namespace fabricprobe {
namespace {

Ability ability_of(const Fault& fault) { return Ability::of(fault.transfer, fault.direction); }

// A pass against a slower peer proves only that rate. But the port's own bar may have been lowered since.
bool fast_enough(const ProbeResult& pass, const Fault& fault, const PortSituation& port) {
  const auto& rate = fault.evidence.expected;
  return !rate || !pass.expected ||
         *pass.expected >= std::min(*rate, port.best_expected.value_or(*rate)) * 0.95;
}

// For speed, only the same kind of transfer will do.
bool refutes(const ProbeResult& pass, const Fault& fault, const PortSituation& port) {
  return !fault.transfer || (pass.transfer == fault.transfer && fast_enough(pass, fault, port));
}

}  // namespace

PortSituation situation_of(const PortView& port) {
  const bool down = port.condition && is_outage(port.condition->reason);
  const auto& capacity = port.capacity;
  return {.id = port.id,
          .rail = port.rail,
          .can_transfer = can_transfer(port),
          .down = down,
          .degraded = port.condition && !down,
          .best_expected = capacity ? std::optional(expected_rate(*capacity, *capacity)) : std::nullopt,
          .numa_node = port.numa_node};
}

PortDiagnosis::WatchedPort* PortDiagnosis::find(const PortId& id) {
  const auto found = std::ranges::find(ports_, id, &WatchedPort::id);
  return found == ports_.end() ? nullptr : &*found;
}

void PortDiagnosis::set_ports(std::span<const PortSituation> ports) {
  std::erase_if(ports_, [&](const WatchedPort& port) {
    return !std::ranges::contains(ports, port.situation.id, &PortSituation::id);
  });
  for (const auto& situation : ports) {
    auto* port = find(situation.id);
    (port != nullptr ? *port : ports_.emplace_back()).situation = situation;
  }
}

void PortDiagnosis::restore(const Fault& fault, Time now) {
  if (fault.transfer && fault.direction == Direction::both) return;
  if (fault.of_host()) host_[ability_of(fault).index()].fault = fault;
  if (auto* port = find(fault.port)) {
    auto& port_case = port->cases[ability_of(fault).index()];
    port_case.fault = fault;
    port_case.standing = Standing::faulted;
    if (fault.evidence.measured && fault.evidence.expected)
      port_case.near_mark.restore(*fault.evidence.measured / *fault.evidence.expected);
    // So that it takes a full run of passes to clear.
    if (fault.reason == Reason::intermittent) port_case.record.add(true, {});
    plan_retest(port_case, context_.slot, now);
  }
}

void PortDiagnosis::forget(Memory memory) {
  for (const auto direction : {Direction::transmit, Direction::receive}) {
    const auto index = Ability::speed(memory, direction).index();
    host_[index] = {};
    for (auto& port : ports_) port.cases[index] = {};
  }
}

void PortDiagnosis::observe(const ProbeResult& result, Role role, Time now) {
  auto* port = find(result.ends[role].port);
  if (port == nullptr) return;
  if (result.has(Reason::host_stall) && role == Role::initiator) note_stall(now);

  if (result.reached || result.partly_reached) passed(*port, Ability::reach(), result, now);
  if (result.passed() && result.transfer) passed(*port, result.ability(role), result, now);

  const bool explained = result.ends[other(role)].health.explains(result.ability(other(role))) ||
                         port->situation.down || (port->situation.degraded && result.reached);
  if (explained || result.partly_reached) return;
  if (is_first_attempt(result.purpose) && !result.skipped()) keep_record(*port, result, role, now);
  // Congestion voids the reading, but a slow port looks just the same, and a retest can tell.
  if (result.failed() || result.has(Reason::congestion)) failed(*port, result, role, now);
}

void PortDiagnosis::passed(WatchedPort& port, Ability ability, const ProbeResult& result, Time now) {
  auto& host = host_[ability.index()];
  if (host.suspicion && fast_enough(result, *host.suspicion, port.situation)) host.suspicion.reset();
  if (host.fault && fast_enough(result, *host.fault, port.situation) &&
      ++host.passes >= kThresholds.passes_to_clear)
    clear(host.fault);

  auto& port_case = port.cases[ability.index()];
  port_case.failing_since.reset();
  if (ability.timed() && result.ratio()) port_case.near_mark.passed(*result.ratio());
  if (port_case.standing == Standing::healthy) return;
  if (port_case.fault) return passed_with_fault(port, ability, result, now);
  port_case.rests_until = {};
  if (port_case.inquiry) {
    if (!refutes(result, port_case.inquiry->fault(), port.situation)) return;
    if (ability.timed() && port_case.on_trial()) note_stall(now);
    // Behind a slow uplink every slot brings a failure, and retests would leave no budget to find the uplink.
    if (port_case.record.failures() >= kThresholds.frequent_failures)
      port_case.rests_until = now + kThresholds.burst_slots * context_.slot;
  }
  // A port that only scrapes past the mark is no proof that its failures lie in the fabric.
  const bool in_doubt =
      ability.timed() && !port_case.near_mark.convinces(result) && !port_case.record.recovered();
  port_case.standing = in_doubt ? Standing::suspect : Standing::healthy;
  if (!in_doubt && port_case.record.failures() < kThresholds.frequent_failures) port_case.near_mark.cleared();
  port_case.end_inquiry();
}

void PortDiagnosis::passed_with_fault(WatchedPort& port, Ability ability, const ProbeResult& result,
                                      Time now) {
  auto& port_case = port.cases[ability.index()];
  if (port_case.fault->reason == Reason::intermittent || !result.reached ||
      !refutes(result, *port_case.fault, port.situation))
    return;
  port_case.skipped_retests = 0;
  if (++port_case.passes < kThresholds.passes_to_clear || !port_case.near_mark.repaired(result.pass_ratio))
    return plan_retest(port_case, context_.jitter(), now);
  clear(port_case.fault);
  // Its failures from before the fault must not make it `intermittent` next.
  if (port_case.near_mark.applies(result.pass_ratio)) port_case.record = {};
  port_case.near_mark.cleared();
  port_case.rests_until = {};
  port_case.standing = Standing::healthy;
  port_case.pending.drop();
}

void PortDiagnosis::failed(WatchedPort& port, const ProbeResult& result, Role role, Time now) {
  const auto ability = result.ability(role);
  auto& port_case = port.cases[ability.index()];
  if (result.ratio()) port_case.near_mark.failed(*result.ratio(), result.pass_ratio);
  if (!port_case.failing_since) port_case.failing_since = now;
  if (auto& host = host_[ability.index()]; host.fault) {
    host.passes = 0;
    if (result.failed()) host.fault->evidence.add(result, role);
  } else if (port_case.fault) {
    if (!result.failed()) return;
    port_case.passes = 0;
    if (!port_case.near_mark.is_outlier(result)) port_case.fault->evidence.add(result, role);
    plan_retest(port_case, kThresholds.retest_slots * context_.slot, now);
  } else if (!port_case.inquiry && is_first_attempt(result.purpose) && now >= port_case.rests_until) {
    port_case.standing = std::max(port_case.standing, Standing::suspect);
    port_case.inquiry.emplace(result, role, port.situation.rail, port_case.inquiries++);
    port_case.record.inquiry_begins();
    advance(port, ability, 0s, now);
  }
}

void PortDiagnosis::keep_record(WatchedPort& port, const ProbeResult& result, Role role, Time now) {
  const auto ability = result.ability(role);
  auto& port_case = port.cases[ability.index()];
  if (!ability.timed() || (port_case.fault && port_case.fault->reason != Reason::intermittent)) return;
  port_case.record.add(result.failed(), result.ends[other(role)].node, port_case.near_mark.is_noise(result));
  if (result.purpose == Purpose::scheduled) port_case.record.add_scheduled(result.failed());

  if (port_case.fault) {
    port_case.has_risen |= port_case.near_mark.has_risen();
    if (!port_case.record.recovered() ||
        !(port_case.has_risen || port_case.near_mark.repaired(result.pass_ratio)))
      return;
    clear(port_case.fault);
    port_case = {};
  } else if (result.failed() && port_case.record.intermittent(usual_sibling_failures(port, ability))) {
    // Near the mark, a port that fails only most of the time is simply slow.
    const bool is_slow = port_case.near_mark.only_near(result.pass_ratio);
    Fault fault{.port = port.situation.id,
                .rail = port.situation.rail,
                .reason = is_slow ? Reason::slow : Reason::intermittent,
                .direction = ability.direction(),
                .transfer = result.transfer};
    fault.evidence.add(result, role);
    fault.evidence.detail =
        fmt::format("{} of the last 64 first attempts failed", port_case.record.failures());
    raise(port_case, std::move(fault), now);
  }
}

int PortDiagnosis::usual_sibling_failures(const WatchedPort& port, Ability ability) const {
  std::vector<int> counts;
  for (const auto& sibling : ports_) {
    if (&sibling != &port && sibling.situation.can_transfer)
      counts.push_back(sibling.cases[ability.index()].record.failures());
  }
  std::ranges::sort(counts);
  return counts.empty() ? 0 : counts[counts.size() / 2];
}

void PortDiagnosis::note_stall(Time now) {
  std::erase_if(stalls_, [&](Time stall) { return stall + kThresholds.burst_slots * context_.slot < now; });
  stalls_.push_back(now);
}

PortInquiry::Surroundings PortDiagnosis::surroundings(const WatchedPort& port, Ability ability,
                                                      Time now) const {
  const auto stalls = std::ranges::count_if(
      stalls_, [&](Time stall) { return stall + kThresholds.burst_slots * context_.slot >= now; });
  const auto everyday_stalls = 1 + std::ssize(ports_) / 8;
  PortInquiry::Surroundings around{.recent_stalls =
                                       static_cast<int>(std::max<ptrdiff_t>(stalls - everyday_stalls, 0))};
  const auto can_vouch = [&](const WatchedPort& sibling) {
    return &sibling != &port && sibling.situation.can_transfer && !health_of(sibling).explains(ability);
  };
  const auto shares_socket = [&](const WatchedPort& sibling) {
    return sibling.situation.numa_node == port.situation.numa_node && can_vouch(sibling);
  };
  // A burst of stalls may strike one socket, and the other's rails say nothing about it.
  const auto since = port.cases[ability.index()].failing_since.value_or(now);
  const bool only_own_socket =
      now < since + kThresholds.lasting_slots() * context_.slot && std::ranges::any_of(ports_, shares_socket);
  // A failing sibling may be a second bad port, so it is asked only if all the others are failing too.
  std::vector<PortId> failing;
  for (const auto& sibling : ports_) {
    if (!(only_own_socket ? shares_socket(sibling) : can_vouch(sibling))) continue;
    (health_of(sibling).standing(ability) == Standing::failing ? failing : around.siblings)
        .push_back(sibling.situation.id);
  }
  around.all_siblings = around.siblings.size() + failing.size();
  if (around.siblings.empty()) around.siblings = std::move(failing);
  return around;
}

void PortDiagnosis::advance(WatchedPort& port, Ability ability, Duration pause, Time now) {
  auto& port_case = port.cases[ability.index()];
  auto next = port_case.inquiry->next(context_, surroundings(port, ability, now));
  if (auto* step = std::get_if<Step>(&next)) return port_case.pending.plan(std::move(*step), now + pause);

  auto found = port_case.inquiry->fault();
  const auto finding = std::get<PortInquiry::Finding>(next);
  if (finding == PortInquiry::Finding::port) return raise(port_case, std::move(found), now);
  // The inquiry that first suspects the host sees whether that lasts. A check brings no later failures that
  // would.
  if (auto& host = host_[ability.index()]; finding == PortInquiry::Finding::host && !host.suspicion) {
    host.suspicion.emplace(found).since = now;
    port_case.inquiry->ask_siblings_again(kThresholds.lasting_slots() * context_.slot);
    return advance(port, ability, 0s, now);
  }
  port_case.end_inquiry();
  port_case.rests_until = now + kThresholds.burst_slots * context_.slot;
  if (finding == PortInquiry::Finding::host) suspect_host(found, ability, now);
}

void PortDiagnosis::suspect_host(const Fault& found, Ability ability, Time now) {
  auto& host = host_[ability.index()];
  if (host.fault || now < host.suspicion->since + kThresholds.lasting_slots() * context_.slot) return;
  host = {.fault = found};
  host.fault->port = {};
  host.fault->rail = {};
  host.fault->since = now;
  events_.push_back({true, *host.fault});
  // With no sibling left to ask, these would end by accusing their ports.
  for (auto& port : ports_) {
    if (auto& port_case = port.cases[ability.index()]; port_case.inquiry) port_case.end_inquiry();
  }
}

void PortDiagnosis::raise(PortCase& port_case, Fault fault, Time now) {
  fault.since = now;
  events_.push_back({true, fault});
  port_case.fault = std::move(fault);
  port_case.standing = Standing::faulted;
  port_case.near_mark.fault_raised();
  port_case.passes = 0;
  port_case.end_inquiry();
  plan_retest(port_case, kThresholds.retest_slots * context_.slot, now);
}

void PortDiagnosis::clear(std::optional<Fault>& fault) {
  events_.push_back({false, *std::exchange(fault, std::nullopt)});
}

// The tournament retests a faulty port every slot anyway, and each such result puts this one off.
void PortDiagnosis::plan_retest(PortCase& port_case, Duration delay, Time now) {
  port_case.pending.drop();
  const auto& membership = context_.membership;
  const auto& fault = *port_case.fault;
  if (!membership.has_peers() || fault.reason == Reason::intermittent) return;
  const auto witness =
      membership.cluster->nearness(fault.rail).outward(*membership.index, port_case.retests++ % 8);
  auto task =
      task_with(membership.name, fault.port, role_that_shows(fault), membership.cluster->members()[witness]);
  task.purpose = Purpose::retest;
  task.transfer = fault.transfer;
  task.flow_label = context_.fresh_label();
  port_case.pending.plan({std::move(task), delay}, now);
}

void PortDiagnosis::launch(Time now, uint64_t& last_id, std::vector<Task>& tasks) {
  for (auto& port : ports_) {
    for (auto& port_case : port.cases) {
      if (auto task = port_case.pending.launch(now, last_id)) tasks.push_back(std::move(*task));
    }
  }
}

void PortDiagnosis::task_done(uint64_t id, const ProbeResult* result, Time now) {
  for (auto& port : ports_) {
    for (size_t i = 0; i < Ability::kCount; ++i) {
      if (port.cases[i].pending.returns(id)) return pending_task_done(port, Ability(i), result, now);
    }
  }
}

void PortDiagnosis::pending_task_done(WatchedPort& port, Ability ability, const ProbeResult* result,
                                      Time now) {
  auto& port_case = port.cases[ability.index()];
  if (port_case.fault) {
    ++port_case.skipped_retests;
    // It gave no verdict, which would have planned the next one. After one pass, the second is urgent.
    return plan_retest(
        port_case, port_case.passes > 0 ? context_.slot / 2 : kThresholds.retest_slots * context_.slot, now);
  }
  auto& inquiry = *port_case.inquiry;
  const int failed_before = inquiry.failed_retests();
  inquiry.record(result, context_);
  if (result == nullptr || inquiry.failed_retests() == failed_before) return advance(port, ability, 0s, now);

  const auto& witness = result->ends[other(inquiry.role())];
  port_case.record.retest_failed(inquiry.side(), witness.health.recent_failures[ability.mirrored().index()]);
  if (inquiry.failed_retests() >= kThresholds.strikes - 1) port_case.standing = Standing::failing;
  // The budget may hold only one inquiry of a very slow port, and two halves would name nothing.
  const bool gives_way =
      failed_before == 0 && ability.timed() && port.cases[ability.mirrored().index()].on_trial();
  advance(port, ability, gives_way ? context_.slot : 0s, now);
}

Time PortDiagnosis::next_due() const {
  auto due = Time::max();
  for (const auto& port : ports_) {
    for (const auto& port_case : port.cases) due = std::min(due, port_case.pending.due());
  }
  return due;
}

PortHealth PortDiagnosis::health(const PortId& id) const {
  const auto found = std::ranges::find(ports_, id, &WatchedPort::id);
  return found == ports_.end() ? PortHealth() : health_of(*found);
}

PortHealth PortDiagnosis::health_of(const WatchedPort& port) const {
  PortHealth health{.may_lose_packets = port.situation.lossy};
  for (size_t i = 0; i < Ability::kCount; ++i) {
    const bool known =
        host_[i].fault || port.situation.down || (port.situation.degraded && Ability(i).timed());
    health.standings[i] = known ? Standing::faulted : port.cases[i].standing;
    health.recent_failures[i] = port.cases[i].record.failures();
    if (port.cases[i].record.fails_afar()) health.failing_afar |= 1U << i;
    health.may_lose_packets |= port.cases[i].fault && Ability(i).memory() == Memory::host;
  }
  return health;
}

std::vector<Fault> PortDiagnosis::faults() const {
  std::vector<Fault> faults;
  for (const auto& port : ports_) {
    for (const auto& port_case : port.cases) {
      if (!port_case.fault || port.situation.down || (port.situation.degraded && port_case.fault->transfer))
        continue;
      faults.push_back(*port_case.fault);
    }
  }
  for (const auto& host : host_) {
    if (host.fault) faults.push_back(*host.fault);
  }
  return faults;
}

bool PortDiagnosis::competes_with_inquiry(const PortId& id, Purpose purpose) const {
  const auto port = std::ranges::find(ports_, id, &WatchedPort::id);
  if (port == ports_.end()) return false;
  const auto any_case = [&](auto test) { return std::ranges::any_of(port->cases, test); };
  if (purpose == Purpose::repeat) return any_case([](const PortCase& c) { return c.inquiry.has_value(); });
  // Any other retest is part of another port's inquiry.
  const bool is_own =
      purpose == Purpose::retest && any_case([](const PortCase& c) { return c.pending.under_way(); });
  return !is_own && any_case(&PortCase::on_trial);
}

bool PortDiagnosis::clearing() const {
  return std::ranges::any_of(ports_, [](const WatchedPort& port) {
    return port.situation.can_transfer && std::ranges::any_of(port.cases, [](const PortCase& c) {
             return c.fault && c.passes > 0 && c.skipped_retests < kThresholds.most_skips;
           });
  });
}

bool PortDiagnosis::inquiring() const {
  return std::ranges::any_of(ports_, [](const WatchedPort& port) {
    return std::ranges::any_of(port.cases,
                               [](const PortCase& port_case) { return port_case.inquiry.has_value(); });
  });
}

}  // namespace fabricprobe
