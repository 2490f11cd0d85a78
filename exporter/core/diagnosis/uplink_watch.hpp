#pragma once

#include "exporter/core/diagnosis/cable_inquiry.hpp"

namespace fabricprobe {

// The uplinks that one port's routes have taken. It gives each its turn at a probe, and notices one that
// routing has withdrawn: every probe passes then, on less of the fabric.
class UplinkWatch {
 public:
  // A link of this port that crosses routers.
  void met(const LinkKey& link) { latest_ = link; }
  bool is_routed() const { return latest_.has_value(); }
  bool is_new() const;
  // Whether an uplink is missing, or a probe is due, so that the next task should not wait for its turn.
  bool is_urgent() const;

  Task next(InquiryContext& context);
  void record(const ProbeResult* result, Time now);

  void add_warnings(std::vector<Fault>& warnings, const std::string& rail,
                    const InquiryContext& context) const;

 private:
  struct Uplink {
    TracedRoute route;             // the last that took it
    uint64_t turn = 0;             // in which it was last seen or looked for
    std::optional<size_t> misses;  // since its label took another uplink
    std::optional<Time> withdrawn;

    const std::string& address() const { return route.hops[1]; }
    bool is_sought() const { return misses && !withdrawn; }
  };

  void record_trace(const TracedRoute& route, Time now);

  std::optional<LinkKey> latest_;
  std::vector<Uplink> uplinks_;
  uint64_t turn_ = 0;
  std::string expected_;  // of the trace under way, if it repeats an old one
  std::optional<TracedRoute> to_probe_;
  bool numbered_ = false;
  int failures_ = 0;  // traces in a row that gave nothing
};

}  // namespace fabricprobe
