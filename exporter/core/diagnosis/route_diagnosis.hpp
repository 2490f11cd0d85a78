#pragma once

#include "exporter/core/diagnosis/link_diagnosis.hpp"
#include "exporter/core/diagnosis/route_inquiry.hpp"

namespace fabricprobe {

// Congestion excuses a reading, and not a pattern. Each port looks into one excused route at a time.
class RouteDiagnosis {
 public:
  RouteDiagnosis(InquiryContext& context, LinkDiagnosis& links, const std::vector<PortSituation>& ports)
      : context_(context), links_(links), ports_(ports) {}

  // Every result that this node initiated.
  void observe(const ProbeResult& result, Time now);
  void launch(Time now, uint64_t& last_id, std::vector<Task>& tasks);
  void task_done(uint64_t id, const ProbeResult* result, Time now);
  Time next_due() const;

 private:
  struct Case {
    RouteInquiry inquiry;
    PendingTask pending;
  };

  // Says whether it goes on.
  bool advance(Case& route, Time now);

  InquiryContext& context_;
  LinkDiagnosis& links_;
  const std::vector<PortSituation>& ports_;
  std::vector<Case> cases_;
};

}  // namespace fabricprobe
