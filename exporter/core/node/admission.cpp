// The part of Node that decides whether a probe may run.

#include "exporter/core/node/node.hpp"

namespace fabricprobe {
namespace {

// While a port is under inquiry, other transfers must leave room in its budget for this many.
constexpr int kRetestsOfAnInquiry = 12;

// An agent asks again every second.
constexpr Duration kYieldTime = 3s;
// For light probes that were under way.
constexpr Duration kLightProbeTail = 300ms;

}  // namespace

bool Node::hides_jobs(const LocalPort& port) const {
  // A function that has left for a pod has taken its counters along.
  const auto is_lent_twin = [&](const LocalPort& other) {
    return other.lent && !other.present && other.traffic == port.traffic;
  };
  return settings_.probe.quiet_period > 0s &&
         ((port.report.port.hidden_functions != HiddenFunctions::none &&
           !port.settings.ignore_virtual_functions) ||
          (port.present && std::ranges::any_of(ports_.all(), is_lent_twin)));
}

std::optional<Reason> Node::occupied(const LocalPort& port, Time now) const {
  if (hides_jobs(port)) {
    const auto hidden = port.report.port.hidden_functions;
    const bool known = hidden == HiddenFunctions::none || hidden == HiddenFunctions::in_pods ||
                       port.settings.ignore_virtual_functions;
    return known ? Reason::busy : Reason::traffic_unknown;
  }
  return port.traffic->occupied(settings_.probe.quiet_period, now, settings_.probe.first_watch);
}

bool Node::refuses(const std::string& requester, Time now) const {
  return (paused_ || now < yielded_until_) && !(has_request() && requester == view_.name);
}

void Node::yield_to_agent(Time now) {
  if (now >= yielded_until_) yielded_since_ = now;
  yielded_until_ = now + kYieldTime;
  hold_schedule(now);
  for (auto& port : ports_.all()) port.traffic->expect_agent(yielded_until_);
}

bool Node::has_yielded(Time now) const {
  return now >= yielded_since_ + kLightProbeTail &&
         std::ranges::all_of(ports_.all(), [&](const LocalPort& port) { return port.traffic->settled(now); });
}

std::optional<Problem> Node::gpu_obstacle(const LocalPort& port, bool on_request, Time now) const {
  if (!settings_.ports.with_gpus) return Problem{Reason::gpu_unsupported, "probe.memory lacks cuda"};
  if (!port.report.gpu)
    return Problem{Reason::gpu_unsupported,
                   "no GPU is found near the NIC; declare one with gpu_affinity_file"};
  return on_request ? std::nullopt : port.gpu.resting(now);
}

std::optional<Problem> Node::refusal(const PortId& id, Purpose purpose, Duration worst_case, Time now,
                                     const Consent& consent) {
  auto* port = ports_.find(id);
  if (refuses(consent.requester, now)) return Problem{Reason::paused};
  if (port == nullptr || port->view.unusable) return Problem{Reason::not_active};
  const bool on_request = purpose == Purpose::check;
  if (kinds_.empty() && !on_request) return Problem{Reason::budget, "this node takes light probes only"};
  if (purpose == Purpose::spot_check) {
    if (!takes_spot_check(*port, now)) return Problem{Reason::busy};
    const auto& spots = port->spot_checks;
    return spots.budget.allows(now, spots.suspect()) ? std::nullopt : std::optional(Problem{Reason::budget});
  }
  if (const auto reason = occupied(*port, now); reason && !(on_request && consent.force))
    return Problem{*reason};
  const bool yields = diagnosis_.ports().competes_with_inquiry(id, purpose);
  const auto needed = yields ? (1 + kRetestsOfAnInquiry) * worst_case : worst_case;
  if (!on_request && consent.requester.empty() &&
      !port->budget.allows(purpose, needed, settings_.probe.max_duty, now))
    return Problem{Reason::budget};
  return std::nullopt;
}

std::optional<Problem> Node::admit(const PortId& id, Purpose purpose, Duration worst_case, Time now,
                                   const Consent& consent) {
  auto refused = refusal(id, purpose, worst_case, now, consent);
  if (!refused) ports_.find(id)->traffic->own_transfer_begins(now);
  return refused;
}

std::optional<Problem> Node::admit_count(const PortId& id, const ProbeSpec& spec, Time now,
                                         const Consent& consent) {
  auto* port = ports_.find(id);
  if (refuses(consent.requester, now)) return Problem{Reason::paused};
  if (port == nullptr || port->view.unusable || !port->view.capacity) return Problem{Reason::not_active};
  if (kinds_.empty() || spec.count->pace > plan_count(port->view.capacity->line_rate, 0).pace)
    return Problem{Reason::unsupported, "this port takes no such count"};
  if (!port->count_budget.begin(spec.count->duration(), now)) return Problem{Reason::budget};
  port->traffic->excuse(spec.count->pace, now + spec.deadline());
  return std::nullopt;
}

bool Node::count_ended(const PortId& id, Time now) {
  auto* port = ports_.find(id);
  if (port == nullptr) return true;
  port->count_budget.end();
  return occupied(*port, now).has_value();
}

void Node::transfer_ended(const PortId& id, Purpose purpose, Duration wire_time, Time now, uint64_t bytes) {
  if (auto* port = ports_.find(id)) {
    port->traffic->own_transfer_ends(now, bytes);
    if (purpose == Purpose::spot_check && wire_time > 0s) port->spot_checks.budget.charge(wire_time, now);
    if (purpose != Purpose::check && purpose != Purpose::spot_check)
      port->budget.charge(purpose, wire_time, now);
    port->statistics.wire_time += wire_time;
  }
}

}  // namespace fabricprobe
