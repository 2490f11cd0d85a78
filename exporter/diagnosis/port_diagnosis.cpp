#include "exporter/diagnosis/port_diagnosis.hpp"

namespace fabricprobe {
namespace {

constexpr int kStraightFailures = 3;
constexpr int kPassesToClear = 2;
// In slots.
constexpr int kRest = 3;
constexpr int kStallMemory = 3;
constexpr int kSlowHostPatience = 6;  // longer than a burst of stalls
constexpr int kRetestInterval = 2;

Aspect aspect_of(const Fault& fault) {
  return fault.transfer ? Aspect::speed(fault.transfer->memory, fault.direction) : Aspect::reach();
}

}  // namespace

PortDiagnosis::Subject* PortDiagnosis::find(const PortId& id) {
  const auto found =
      std::ranges::find(ports_, id, [](const Subject& s) -> const PortId& { return s.situation.id; });
  return found == ports_.end() ? nullptr : &*found;
}

void PortDiagnosis::set_ports(std::span<const PortSituation> ports) {
  std::erase_if(ports_, [&](const Subject& port) {
    return std::ranges::find(ports, port.situation.id, &PortSituation::id) == ports.end();
  });
  for (const auto& situation : ports) {
    auto* port = find(situation.id);
    (port != nullptr ? *port : ports_.emplace_back()).situation = situation;
  }
}

void PortDiagnosis::restore(const Fault& fault, Time now) {
  if (fault.transfer && fault.direction == Direction::both) return;
  if (fault.of_host()) host_[aspect_of(fault).index()].fault = fault;
  if (auto* port = find(fault.port)) {
    auto& port_case = port->cases[aspect_of(fault).index()];
    port_case.fault = fault;
    port_case.standing = Standing::faulted;
    // So that it takes a full run of passes to clear.
    if (fault.reason == Reason::intermittent) port_case.record.add(true, {});
    plan_retest(port_case, context_.slot, now);
  }
}

void PortDiagnosis::observe(const ProbeResult& result, Role role, Time now) {
  auto* port = find(result.ends[role].port);
  if (port == nullptr) return;
  if (result.has(Reason::host_stall) && role == Role::initiator) stalls_.push_back(now);

  if (result.reached || result.partly_reached) passed(*port, Aspect::reach(), result, now);
  if (result.passed() && result.transfer) passed(*port, result.aspect(role), result, now);

  const bool explained = result.ends[other(role)].health.explains(result.aspect(other(role))) ||
                         port->situation.down || (port->situation.degraded && result.reached);
  if (explained || result.partly_reached) return;
  if (is_first_attempt(result.purpose) && !result.skipped()) keep_record(*port, result, role, now);
  // Congestion voids the reading, but a slow port looks just the same, and a retest can tell.
  if (result.failed() || result.has(Reason::congestion)) failed(*port, result, role, now);
}

void PortDiagnosis::passed(Subject& port, Aspect aspect, const ProbeResult& result, Time now) {
  if (auto& host = host_[aspect.index()]; host.suspect_since || host.fault) {
    host.suspect_since.reset();
    if (host.fault && ++host.passes >= kPassesToClear) clear(host.fault);
  }
  auto& port_case = port.cases[aspect.index()];
  if (port_case.standing == Standing::healthy) return;

  const auto* doubt = port_case.fault     ? &*port_case.fault
                      : port_case.inquiry ? &port_case.inquiry->fault()
                                          : nullptr;
  if (doubt != nullptr && aspect.timed() &&
      (doubt->transfer != result.transfer || !proves(result, doubt->evidence.expected))) {
    return;
  }
  if (port_case.fault) {
    if (port_case.fault->reason == Reason::intermittent || !result.reached) return;
    if (++port_case.passes < kPassesToClear) return plan_retest(port_case, context_.jitter(), now);
    clear(port_case.fault);
  } else if (port_case.inquiry && aspect.timed()) {
    stalls_.push_back(now);
  }
  port_case.standing = Standing::healthy;
  port_case.inquiry.reset();
  port_case.rests_until = {};
  port_case.errand.drop();
}

void PortDiagnosis::failed(Subject& port, const ProbeResult& result, Role role, Time now) {
  const auto aspect = result.aspect(role);
  auto& port_case = port.cases[aspect.index()];
  if (auto& host = host_[aspect.index()]; host.fault) {
    host.passes = 0;
  } else if (port_case.fault && result.failed()) {
    port_case.passes = 0;
    port_case.fault->evidence.add(result, role);
    plan_retest(port_case, kRetestInterval * context_.slot, now);
  } else if (!port_case.fault && !port_case.inquiry && is_first_attempt(result.purpose) &&
             now >= port_case.rests_until) {
    port_case.standing = std::max(port_case.standing, Standing::suspect);
    port_case.first_side = other(port_case.first_side);
    port_case.inquiry.emplace(result, role, port.situation.rail, port_case.first_side);
    port_case.record.inquiry_begins();
    advance(port, aspect, now);
  }
}

void PortDiagnosis::keep_record(Subject& port, const ProbeResult& result, Role role, Time now) {
  const auto aspect = result.aspect(role);
  auto& port_case = port.cases[aspect.index()];
  if (!aspect.timed() || (port_case.fault && port_case.fault->reason != Reason::intermittent)) return;
  port_case.record.add(result.failed(), result.ends[other(role)].node);

  if (port_case.fault) {
    if (!port_case.record.recovered()) return;
    clear(port_case.fault);
    port_case = {};
  } else if (result.failed()) {
    std::vector<int> siblings;
    for (const auto& sibling : ports_) {
      if (&sibling != &port && sibling.situation.can_transfer)
        siblings.push_back(sibling.cases[aspect.index()].record.failures());
    }
    std::ranges::sort(siblings);
    if (!port_case.record.intermittent(siblings.empty() ? 0 : siblings[siblings.size() / 2])) return;
    Fault fault{port.situation.id,  port.situation.rail, Reason::intermittent,
                aspect.direction(), Blame::local,        result.transfer};
    fault.evidence.add(result, role);
    fault.evidence.detail =
        fmt::format("{} of the last 64 first attempts failed", port_case.record.failures());
    raise(port_case, std::move(fault), now);
  }
}

PortInquiry::Surroundings PortDiagnosis::surroundings(const Subject& port, Aspect aspect, Time now) {
  std::erase_if(stalls_, [&](Time stall) { return stall + kStallMemory * context_.slot < now; });
  // One stall in a few slots is everyday noise.
  PortInquiry::Surroundings around{.recent_stalls = std::max(0, static_cast<int>(stalls_.size()) - 1)};
  for (const auto standing : {Standing::healthy, Standing::suspect, Standing::failing}) {
    for (const auto& sibling : ports_) {
      const auto fit = health(sibling.situation.id);
      if (&sibling != &port && sibling.situation.can_transfer && fit.standing(aspect) == standing &&
          !fit.explains(aspect)) {
        around.siblings.push_back(sibling.situation.id);
      }
    }
  }
  return around;
}

void PortDiagnosis::advance(Subject& port, Aspect aspect, Time now) {
  auto& port_case = port.cases[aspect.index()];
  if (port_case.inquiry->failures() >= kStraightFailures) port_case.standing = Standing::failing;
  auto next = port_case.inquiry->next(context_, surroundings(port, aspect, now));
  if (auto* step = std::get_if<Step>(&next)) return port_case.errand.plan(std::move(*step), now);

  const auto finding = std::get<PortInquiry::Finding>(next);
  if (finding == PortInquiry::Finding::port) return raise(port_case, port_case.inquiry->fault(), now);
  if (finding == PortInquiry::Finding::host) suspect_host(port_case.inquiry->fault(), aspect, now);
  port_case.inquiry.reset();
  port_case.rests_until = now + kRest * context_.slot;
}

void PortDiagnosis::suspect_host(const Fault& found, Aspect aspect, Time now) {
  auto& host = host_[aspect.index()];
  host.suspect_since = host.suspect_since.value_or(now);
  if (host.fault || now < *host.suspect_since + kSlowHostPatience * context_.slot) return;
  host = {.fault = found};
  host.fault->port = {};
  host.fault->rail = {};
  host.fault->since = now;
  events_.push_back({true, *host.fault});
}

void PortDiagnosis::raise(PortCase& port_case, Fault fault, Time now) {
  fault.since = now;
  events_.push_back({true, fault});
  port_case.fault = std::move(fault);
  port_case.standing = Standing::faulted;
  port_case.passes = 0;
  port_case.inquiry.reset();
  plan_retest(port_case, kRetestInterval * context_.slot, now);
}

void PortDiagnosis::clear(std::optional<Fault>& fault) {
  events_.push_back({false, *std::exchange(fault, std::nullopt)});
}

// The tournament retests a faulty port every slot anyway, and each such result puts this one off.
void PortDiagnosis::plan_retest(PortCase& port_case, Duration delay, Time now) {
  port_case.errand.drop();
  const auto& seat = context_.seat;
  const auto& fault = *port_case.fault;
  if (!seat.has_peers() || fault.reason == Reason::intermittent) return;
  const auto witness = seat.cluster->nearness(fault.rail).outward(*seat.index, port_case.retests++ % 8);
  const bool initiates = !fault.transfer || initiator_direction(fault.transfer->operation) == fault.direction;
  auto task = task_with(seat.name, fault.port, initiates ? Role::initiator : Role::responder,
                        seat.cluster->members()[witness]);
  task.purpose = Purpose::retest;
  task.transfer = fault.transfer;
  task.flow_label = context_.fresh_label();
  port_case.errand.plan({std::move(task), delay}, now);
}

void PortDiagnosis::launch(Time now, uint64_t& last_id, std::vector<Task>& tasks) {
  for (auto& port : ports_) {
    for (auto& port_case : port.cases) {
      if (auto task = port_case.errand.launch(now, last_id)) tasks.push_back(std::move(*task));
    }
  }
}

void PortDiagnosis::task_done(uint64_t id, const ProbeResult* result, Time now) {
  for (auto& port : ports_) {
    for (size_t i = 0; i < Aspect::kCount; ++i) {
      auto& port_case = port.cases[i];
      if (!port_case.errand.returns(id)) continue;
      if (port_case.fault)
        return plan_retest(port_case,
                           port_case.passes > 0 ? context_.slot / 2 : kRetestInterval * context_.slot, now);

      const auto side = port_case.inquiry->retested_side();
      const int before = port_case.inquiry->failures();
      port_case.inquiry->record(result, context_);
      if (port_case.inquiry->failures() > before) {
        const auto witness =
            result->ends[Role::initiator].node == context_.seat.name ? Role::responder : Role::initiator;
        port_case.record.retest_failed(*side, result->ends[witness].health.recent_failures[i]);
      }
      return advance(port, Aspect(i), now);
    }
  }
}

Time PortDiagnosis::next_due() const {
  auto due = Time::max();
  for (const auto& port : ports_) {
    for (const auto& port_case : port.cases) due = std::min(due, port_case.errand.due());
  }
  return due;
}

PortHealth PortDiagnosis::health(const PortId& id) const {
  PortHealth health;
  for (const auto& port : ports_) {
    if (port.situation.id != id) continue;
    for (size_t i = 0; i < Aspect::kCount; ++i) {
      const bool known =
          host_[i].fault || port.situation.down || (port.situation.degraded && Aspect(i).timed());
      health.standings[i] = known ? Standing::faulted : port.cases[i].standing;
      health.recent_failures[i] = port.cases[i].record.failures();
    }
  }
  return health;
}

std::vector<Fault> PortDiagnosis::faults() const {
  std::vector<Fault> faults;
  for (const auto& port : ports_) {
    for (const auto& port_case : port.cases) {
      if (port_case.fault) faults.push_back(*port_case.fault);
    }
  }
  for (const auto& host : host_) {
    if (host.fault) faults.push_back(*host.fault);
  }
  return faults;
}

bool PortDiagnosis::inquiring() const {
  return std::ranges::any_of(ports_, [](const Subject& port) {
    return std::ranges::any_of(port.cases,
                               [](const PortCase& port_case) { return port_case.inquiry.has_value(); });
  });
}

}  // namespace fabricprobe
