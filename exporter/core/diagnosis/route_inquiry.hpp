#pragma once

#include "exporter/core/diagnosis/link_inquiry.hpp"

namespace fabricprobe {

// Looks into a reading that congestion has excused. Jobs come and go on a link, so a burst passes in one of
// their gaps, or the readings scatter. A slow link holds every one to the same ceiling.
class RouteInquiry {
 public:
  RouteInquiry(LinkKey link, const ProbeResult& excused);

  // `siblings` are the node's other ports that are idle.
  LinkInquiry::Next next(InquiryContext& context, std::span<const PortId> siblings);
  void record(const ProbeResult* result);

  const LinkKey& link() const { return link_; }
  // The best of the low readings, as the failure that it turned out to be.
  ProbeResult failure() const;

 private:
  // The route itself, and the controls.
  enum class Way : uint8_t { route, other_label, sibling_rail, near_peer };

  std::optional<Task> control(InquiryContext& context, std::span<const PortId> siblings);
  bool passed(Way way) const { return passes_[static_cast<size_t>(way)] > 0; }
  bool has_ceiling() const;
  LinkInquiry::Next conclude(bool has_siblings) const;

  LinkKey link_;
  ProbeResult best_;
  std::vector<float> ratios_;
  size_t skips_ = 0;
  bool refuted_ = false;
  bool steady_jobs_;
  std::array<int, 4> passes_{};  // by Way
  size_t siblings_asked_ = 0;
  int siblings_low_ = 0;
  size_t controls_ = 0;
  Way asked_ = Way::route;
};

}  // namespace fabricprobe
