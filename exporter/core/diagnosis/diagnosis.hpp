#pragma once

#include "exporter/core/diagnosis/cable_diagnosis.hpp"
#include "exporter/core/diagnosis/loss_diagnosis.hpp"
#include "exporter/core/diagnosis/route_diagnosis.hpp"

namespace fabricprobe {

// One node's diagnosis: results go in; retests, and faults with their blame, come out.
class Diagnosis {
 public:
  explicit Diagnosis(uint64_t seed) : context_{.random = Random(seed)} {}
  Diagnosis(const Diagnosis&) = delete;
  Diagnosis& operator=(const Diagnosis&) = delete;
  ~Diagnosis() = default;

  void configure(Membership membership, Duration slot, bool cross_rail);
  void set_switches(std::shared_ptr<const SwitchAddresses> switches) {
    context_.switches = std::move(switches);
  }
  void set_ports(std::vector<PortSituation> ports);
  void restore(const Fault& fault, Time now);
  // Drops the faults and inquiries of transfers in that memory.
  void forget(Memory memory);
  void forget_loss();

  void sample_resends(const PortId& id, LossDiagnosis::Totals totals, bool physical_errors_rise, Time now);
  void observe(const ProbeResult& result, Role role, Time now);
  // Tasks get ids after `last_id`.
  std::vector<Task> due(Time now, uint64_t& last_id);
  void task_done(const Task& task, std::span<const ProbeResult> results, Time now);
  Time next_due() const {
    return std::min(
        {ports_.next_due(), links_.next_due(), routes_.next_due(), loss_.next_due(), cables_.next_due()});
  }

  const PortDiagnosis& ports() const { return ports_; }
  const LinkDiagnosis& links() const { return links_; }
  const LossDiagnosis& loss() const { return loss_; }
  auto& cables(this auto& self) { return self.cables_; }
  std::vector<FaultEvent> take_events() { return std::exchange(events_, {}); }

  // Of ports and of the host, whether timed transfers or counts have shown them.
  std::vector<Fault> port_faults() const;

 private:
  void tell_links(size_t events_before);
  void tell_ports(size_t events_before);
  void update_ports();

  InquiryContext context_;
  bool cross_rail_ = false;
  std::vector<PortSituation> situations_;
  std::vector<FaultEvent> events_;
  PortDiagnosis ports_{context_, events_};
  LinkDiagnosis links_{context_, events_, ports_};
  RouteDiagnosis routes_{context_, links_, situations_};
  LossDiagnosis loss_{context_, events_, ports_};
  CableDiagnosis cables_{context_};
};

}  // namespace fabricprobe
