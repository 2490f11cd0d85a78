#pragma once

#include "exporter/core/diagnosis/loss_inquiry.hpp"
#include "exporter/core/diagnosis/port_diagnosis.hpp"

namespace fabricprobe {

// Decides which of this node's ports lose packets, whether or not jobs use them. Resends rise at both ends of
// every flow through a bad port, so they only tell where to count.
class LossDiagnosis {
 public:
  // What a port's counters show, since some moment in the past.
  struct Totals {
    uint64_t resends = 0;
    uint64_t bytes = 0;
  };

  LossDiagnosis(InquiryContext& context, std::vector<FaultEvent>& events, const PortDiagnosis& ports)
      : context_(context), events_(events), port_diagnosis_(ports) {}

  void set_ports(std::span<const PortSituation> ports);
  void restore(const Fault& fault, Time now);

  void forget();

  void sample(const PortId& id, Totals totals, bool physical_errors_rise, Time now);
  // Every count in which one of this node's ports played `role`.
  void observe(const ProbeResult& count, Role role, Time now);
  void launch(Time now, uint64_t& last_id, std::vector<Task>& tasks);
  void task_done(uint64_t id, const ProbeResult* result, Time now);
  Time next_due() const;

  // Faults and warnings.
  std::vector<Fault> findings() const;
  bool has_fault(const PortId& id) const;

 private:
  struct Case {
    PortSituation situation;
    bool physical_errors_rise = false;

    Totals last;
    std::optional<Time> sampled_at;
    // Both fade over a few minutes.
    double resends = 0;
    double bytes = 0;
    Time last_resend{};
    Time resending_since{};
    Time rests_until{};

    std::optional<LossInquiry> inquiry;
    std::optional<Fault> finding;
    int clean_counts = 0;  // in a row, while the finding stands
    size_t recounts = 0;
    PendingTask pending;

    const PortId& id() const { return situation.id; }
    double resends_per_byte() const { return resends / std::max(bytes, 1.0); }
  };

  Case* find(const PortId& id);
  bool is_known_bad(const Case& port) const;
  bool stands_out(const Case& port) const;
  void begin_inquiry(Case& port, Time now);
  void advance(Case& port, Time now);
  void clear(Case& port);
  void plan_recount(Case& port, Time now);
  void set_finding(Case& port, std::optional<Fault> finding);

  InquiryContext& context_;
  std::vector<FaultEvent>& events_;
  const PortDiagnosis& port_diagnosis_;
  std::vector<Case> cases_;
};

}  // namespace fabricprobe
