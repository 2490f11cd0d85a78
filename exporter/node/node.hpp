#pragma once

#include "exporter/admission/lease.hpp"
#include "exporter/diagnosis/diagnosis.hpp"
#include "exporter/node/port_set.hpp"
#include "exporter/verdict/meeting.hpp"

namespace fabricprobe {

struct NodeSettings {
  Seat seat;
  std::string label;
  Duration slot = 5s;
  ProbeConfig probe;
  PortsConfig ports;
};

// All that one exporter decides and remembers. It does no I/O and is told the time, so that the fleet
// simulator can run the very same code.
class Node {
 public:
  explicit Node(uint64_t seed) : diagnosis_(seed) {}

  void configure(NodeSettings settings, Time now);
  void set_paused(bool paused) { view_.paused = paused; }
  void restore(std::span<const Fault> faults, Time now);

  // From the hardware.
  void update_ports(std::span<const PortReport> selected, std::span<const PortId> left_out, Time now);
  void sample_traffic(const PortId& id, const std::optional<Traffic>& traffic, Time at);
  void sample_counters(const PortId& id, const Counters& counters, Time now);

  // What to do next.
  std::vector<Task> due(Time now, WallTime wall);
  void task_done(const Task& task, std::span<const ProbeResult> results, Time now);
  Duration time_to_next(Time now, WallTime wall) const;

  // The tournament and all retests wait while a check is under way, which measures the same links.
  void hold_schedule(Time now) { schedule_held_until_ = now + 3s; }

  // In a meeting.
  const NodeView& view(Time now);
  void met(const NodeView& peer, Time now);
  MeetingRules meeting_rules(Time now) const;
  Lease& lease() { return lease_; }
  // With the lease held. After a yes, transfer_ended() must follow.
  std::optional<Problem> admit(const PortId& id, Purpose purpose, Duration worst_case, Time now,
                               bool force = false);
  std::optional<Reason> occupied(const LocalPort& port, Time now) const;
  // A check tries a GPU again at once, where the tournament lets it rest.
  std::optional<Problem> gpu_obstacle(const LocalPort& port, bool on_request, Time now) const;
  void transfer_ended(const PortId& id, Purpose purpose, Duration wire_time, Time now, uint64_t bytes = 0);
  void observe(const ProbeResult& result, Role role, Time now);

  // The faults of ports and of the host: one for each cause.
  const std::vector<Fault>& faults() const { return faults_; }
  std::vector<FaultEvent> take_events() { return std::exchange(events_, {}); }
  const NodeSettings& settings() const { return settings_; }
  const std::vector<TransferKind>& kinds() const { return kinds_; }
  const std::vector<LocalPort>& ports() const { return ports_.all(); }
  LocalPort* port(const PortId& id) { return ports_.find(id); }
  const Diagnosis& diagnosis() const { return diagnosis_; }
  const Scheduler& scheduler() const { return scheduler_; }
  bool paused() const { return view_.paused; }
  const std::string& label_of(const std::string& peer) const;

 private:
  void forget_what_is_not_measured();
  void ports_changed(Time now);
  void refresh_occupancy(Time now);
  void collect_events(Time now, bool conditions_changed);
  std::vector<Fault> standing_faults() const;

  NodeSettings settings_;
  std::vector<TransferKind> kinds_;
  PortSet ports_;
  NodeView view_;
  Scheduler scheduler_;
  Diagnosis diagnosis_;
  Lease lease_;
  uint64_t last_task_id_ = 0;
  Time schedule_held_until_{};
  std::vector<PortId> idle_ports_;
  std::optional<Time> last_saw_a_job_;
  std::map<std::string, std::string> labels_;

  std::vector<Fault> faults_;
  std::vector<FaultEvent> events_;
};

}  // namespace fabricprobe
