#include "exporter/core/diagnosis/diagnosis.hpp"

namespace fabricprobe {

void Diagnosis::configure(Membership membership, Duration slot, bool cross_rail) {
  context_.membership = std::move(membership);
  context_.slot = slot;
  cross_rail_ = cross_rail;
  links_.members_changed();
}

void Diagnosis::set_ports(std::vector<PortSituation> ports) {
  if (ports == situations_) return;
  for (const auto& old : situations_) {
    if (!std::ranges::contains(ports, old.id, &PortSituation::id)) links_.forget_port(old.id);
  }
  situations_ = std::move(ports);
  loss_.set_ports(situations_);
  cables_.set_ports(situations_);
  update_ports();
}

// A lossy port's low readings need no second explanation.
void Diagnosis::update_ports() {
  auto situations = situations_;
  for (auto& port : situations) {
    port.lossy = loss_.has_fault(port.id);
    port.degraded |= port.lossy;
  }
  ports_.set_ports(situations);
  links_.port_faults_changed();
}

void Diagnosis::tell_ports(size_t events_before) {
  if (events_.size() != events_before) update_ports();
}

void Diagnosis::restore(const Fault& fault, Time now) {
  if (fault.reason != Reason::lossy) return ports_.restore(fault, now);
  loss_.restore(fault, now);
  update_ports();
}

void Diagnosis::sample_resends(const PortId& id, LossDiagnosis::Totals totals, bool physical_errors_rise,
                               Time now) {
  const auto events_before = events_.size();
  loss_.sample(id, totals, physical_errors_rise, now);
  tell_ports(events_before);
}

std::vector<Fault> Diagnosis::port_faults() const {
  auto faults = ports_.faults();
  std::ranges::copy_if(loss_.findings(), std::back_inserter(faults), &Fault::drains);
  return faults;
}

void Diagnosis::forget(Memory memory) {
  ports_.forget(memory);
  links_.forget(memory);
}

void Diagnosis::forget_loss() {
  loss_.forget();
  update_ports();
}

void Diagnosis::tell_links(size_t events_before) {
  if (events_.size() != events_before) links_.port_faults_changed();
}

void Diagnosis::observe(const ProbeResult& result, Role role, Time now) {
  const auto events_before = events_.size();
  if (result.purpose == Purpose::loss_count) {
    loss_.observe(result, role, now);
    tell_ports(events_before);
  }
  if (role == Role::initiator) cables_.observe(result, now);
  if (!is_full_probe(result.purpose)) return;
  ports_.observe(result, role, now);
  tell_links(events_before);
  if (role != Role::initiator) return;
  links_.observe(result, !cross_rail_, now);
  routes_.observe(result, now);
}

std::vector<Task> Diagnosis::due(Time now, uint64_t& last_id) {
  std::vector<Task> tasks;
  ports_.launch(now, last_id, tasks);
  links_.launch(now, last_id, tasks);
  routes_.launch(now, last_id, tasks);
  loss_.launch(now, last_id, tasks);
  cables_.launch(now, last_id, tasks);
  return tasks;
}

void Diagnosis::task_done(const Task& task, std::span<const ProbeResult> results, Time now) {
  const auto* result = results.empty() ? nullptr : &results.front();
  if (cables_.task_done(task.id, result, now)) return;
  if (task.purpose == Purpose::repeat) {
    links_.task_done(task.id, result);
    // The peer no longer has that port, so no repeat could ever pass.
    if (task.responder_port && result != nullptr && result->has(Reason::rail_unmatched))
      links_.forget(LinkKey{task.ports.front(), task.responder, *task.responder_port});
    return;
  }
  if (task.purpose == Purpose::route_check) return routes_.task_done(task.id, result, now);
  const auto events_before = events_.size();
  if (task.purpose == Purpose::loss_count) {
    loss_.task_done(task.id, result, now);
    return tell_ports(events_before);
  }
  ports_.task_done(task.id, result, now);
  tell_links(events_before);
}

}  // namespace fabricprobe
