#pragma once

#include <list>

#include "exporter/core/diagnosis/port_diagnosis.hpp"
#include "exporter/core/diagnosis/uplink_watch.hpp"

namespace fabricprobe {

// Names the cables between switches, on fabrics whose routes can be traced.
class CableDiagnosis {
 public:
  explicit CableDiagnosis(InquiryContext& context) : context_(context) {}

  void set_ports(std::span<const PortSituation> ports);
  // Every result that this node initiated.
  void observe(const ProbeResult& result, Time now);
  void launch(Time now, uint64_t& last_id, std::vector<Task>& tasks);
  // About one trace a minute for the whole node, and more while an uplink is missing. A check has no use for
  // it.
  void launch_routine(Time now, uint64_t& last_id, std::vector<Task>& tasks);
  // Says whether the task was one of its own.
  bool task_done(uint64_t id, const ProbeResult* result, Time now);
  Time next_due() const;

  // One for each cable.
  std::vector<Fault> findings() const;
  bool inquiring() const;

 private:
  // Failures on one label, with no pass between them.
  struct Streak {
    std::string peer;
    uint32_t flow_label = 0;
    int lows = 0;
  };
  struct Case {
    CableInquiry inquiry;
    PendingTask pending;
  };
  struct PortCables {
    std::string rail;
    std::vector<Streak> streaks;
    std::list<Case> cases;  // at most one has no fault yet
    Time rests_until{};
    UplinkWatch uplinks;
    PendingTask routine;
    Time next_routine{};
  };

  void advance(PortCables& port, std::list<Case>::iterator which, Time now);

  InquiryContext& context_;
  std::map<PortId, PortCables> ports_;  // those that are routed
  Time next_turn_{};
  size_t turn_ = 0;
};

}  // namespace fabricprobe
