#pragma once

#include <span>

#include "exporter/core/diagnosis/port_case.hpp"

namespace fabricprobe {

// What diagnosis needs to know of a port from outside.
struct PortSituation {
  PortId id;
  std::string rail;
  bool can_transfer = false;
  // Faults that show in the port's state, with no probe.
  bool down = false;
  bool degraded = false;
  std::optional<Rate> best_expected;  // with a peer that is as fast
  std::optional<int> numa_node;
  bool lossy = false;  // by a count of its packets

  bool operator==(const PortSituation&) const = default;
};

inline bool can_transfer(const PortView& port) { return !port.unusable && !port.occupied && port.capacity; }
PortSituation situation_of(const PortView& port);

// Decides which of this node's ports are at fault, or whether the whole host is slow.
class PortDiagnosis {
 public:
  PortDiagnosis(InquiryContext& context, std::vector<FaultEvent>& events)
      : context_(context), events_(events) {}

  void set_ports(std::span<const PortSituation> ports);
  // A fault from before a restart. It stands until its port passes.
  void restore(const Fault& fault, Time now);
  void forget(Memory memory);

  // Every result in which one of this node's ports played `role`.
  void observe(const ProbeResult& result, Role role, Time now);
  void launch(Time now, uint64_t& last_id, std::vector<Task>& tasks);
  void task_done(uint64_t id, const ProbeResult* result, Time now);
  Time next_due() const;

  PortHealth health(const PortId& id) const;
  // Without those that the port's situation accounts for.
  std::vector<Fault> faults() const;
  // Whether a transfer on the port would spend budget that the port's own inquiry may need.
  bool competes_with_inquiry(const PortId& id, Purpose purpose) const;
  bool inquiring() const;
  // Whether a port with a fault has passed, and further retests may clear it.
  bool clearing() const;

 private:
  struct WatchedPort {
    PortSituation situation;
    std::array<PortCase, Ability::kCount> cases;

    const PortId& id() const { return situation.id; }
  };
  struct HostCase {
    std::optional<Fault> suspicion;
    std::optional<Fault> fault;
    int passes = 0;
  };

  WatchedPort* find(const PortId& id);
  void passed(WatchedPort& port, Ability ability, const ProbeResult& result, Time now);
  void failed(WatchedPort& port, const ProbeResult& result, Role role, Time now);
  void keep_record(WatchedPort& port, const ProbeResult& result, Role role, Time now);
  void advance(WatchedPort& port, Ability ability, Duration pause, Time now);
  void suspect_host(const Fault& found, Ability ability, Time now);
  void passed_with_fault(WatchedPort& port, Ability ability, const ProbeResult& result, Time now);
  void raise(PortCase& port_case, Fault fault, Time now);
  void clear(std::optional<Fault>& fault);
  void plan_retest(PortCase& port_case, Duration delay, Time now);
  void pending_task_done(WatchedPort& port, Ability ability, const ProbeResult* result, Time now);
  void note_stall(Time now);
  PortInquiry::Surroundings surroundings(const WatchedPort& port, Ability ability, Time now) const;
  int usual_sibling_failures(const WatchedPort& port, Ability ability) const;
  PortHealth health_of(const WatchedPort& port) const;

  InquiryContext& context_;
  std::vector<FaultEvent>& events_;
  std::vector<WatchedPort> ports_;
  std::array<HostCase, Ability::kCount> host_;
  std::vector<Time> stalls_;  // seen by a probe, or shown by a port that failed a retest and then passed
};

}  // namespace fabricprobe
