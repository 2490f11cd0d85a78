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
    if (std::ranges::find(ports, old.id, &PortSituation::id) == ports.end()) links_.forget_port(old.id);
  }
  situations_ = std::move(ports);
  ports_.set_ports(situations_);
  links_.port_faults_changed();
}

void Diagnosis::forget(Memory memory) {
  ports_.forget(memory);
  links_.forget(memory);
}

void Diagnosis::tell_links(size_t events_before) {
  if (events_.size() != events_before) links_.port_faults_changed();
}

void Diagnosis::observe(const ProbeResult& result, Role role, Time now) {
  const auto events_before = events_.size();
  ports_.observe(result, role, now);
  tell_links(events_before);
  if (role == Role::initiator) links_.observe(result, !cross_rail_, now);
}

std::vector<Task> Diagnosis::due(Time now, uint64_t& last_id) {
  std::vector<Task> tasks;
  ports_.launch(now, last_id, tasks);
  links_.launch(now, last_id, tasks);
  return tasks;
}

void Diagnosis::task_done(const Task& task, std::span<const ProbeResult> results, Time now) {
  const auto* result = results.empty() ? nullptr : &results.front();
  if (task.purpose == Purpose::repeat) {
    links_.task_done(task.id, result);
    // The peer no longer has that port, so no repeat could ever pass.
    if (task.responder_port && result != nullptr && result->has(Reason::rail_unmatched))
      links_.forget(LinkKey{task.ports.front(), task.responder, *task.responder_port});
    return;
  }
  const auto events_before = events_.size();
  ports_.task_done(task.id, result, now);
  tell_links(events_before);
}

}  // namespace fabricprobe
