#pragma once

#include "exporter/core/diagnosis/fault.hpp"
#include "exporter/core/diagnosis/inquiry.hpp"
#include "exporter/core/diagnosis/traced_routes.hpp"

namespace fabricprobe {

// Switches limit their ICMP, and Linux answers one host once a second.
constexpr Duration kTraceInterval = 1100ms;

// A probe on one label of a link, or with a plan only its trace.
Task cable_check(const LinkKey& link, uint32_t flow_label, const std::string& self,
                 std::optional<TracePlan> trace = std::nullopt);

// Finds the cable on which a flow label keeps failing, and watches it until it is repaired.
class CableInquiry {
 public:
  explicit CableInquiry(const ProbeResult& failure, Time now);

  // Nothing once it has ended.
  std::optional<Step> next(InquiryContext& context, Time now);
  void record(const ProbeResult* result, Time now);

  const std::optional<Fault>& fault() const { return fault_; }
  // Whether its cable lies on the route that `other` began with.
  bool explains(const CableInquiry& other) const;
  // It ended though the label still fails, so another try would end the same way.
  bool was_fruitless() const { return !fault_ && !routes_.front().passed; }

 private:
  enum class Phase : uint8_t {
    trace,    // the failing label's route
    compare,  // it with routes that share one hop with it, or none
    watch,    // the routes through the cable that has been named
    ended,
  };

  std::optional<Step> next_in_compare(InquiryContext& context, Time now);
  std::optional<Step> next_in_watch(InquiryContext& context, Time now);
  Step trace_another_route(InquiryContext& context);
  Step probe(size_t route, Duration delay, const InquiryContext& context);
  void record_trace(const ProbeResult* result, Time now);
  void record_probe(const ProbeResult* result, Time now);
  std::optional<Fault> fault_at(size_t hop, const InquiryContext& context, Time now) const;
  Cable cable_at(size_t hop, const InquiryContext& context) const;

  Phase phase_ = Phase::trace;
  ProbeResult failure_;
  Time began_;
  std::vector<TracedRoute> routes_;  // the first is the one that failed
  std::optional<size_t> probing_;    // else a trace is under way
  std::optional<size_t> untried_;
  size_t experiments_ = 0;
  int skips_ = 0;  // in a row
  Time next_trace_{};

  std::optional<Fault> fault_;
  size_t hop_ = 0;
  int passes_ = 0;
  Time last_failure_{};
};

}  // namespace fabricprobe
