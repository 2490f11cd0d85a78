#pragma once

#include "exporter/peer/meeting/prober.hpp"
#include "tests/sim/model.hpp"

namespace fabricprobe::sim {

class Fleet;

// One run of one node's exporter: the shipped Prober, on modelled ports and connections.
class Exporter final : public Prober, public std::enable_shared_from_this<Exporter> {
 public:
  // It has watched its ports since `since`.
  Exporter(Fleet& fleet, size_t index, Time since);

  // Follows the tournament and the inquiries, as `serve` does, until it crashes.
  void serve();
  void crash() { alive_ = false; }
  bool alive() const { return alive_; }
  // Whether it has watched its ports stay quiet for long enough to time transfers on them.
  bool ready();
  size_t index() const { return index_; }

  void poll_ports(bool with_counters);
  // Reaches this exporter from one that is `caller`, or from `check`.
  Async<Attempt<Call>> answer(std::shared_ptr<Exporter> caller, Hello greeting);

  std::unique_ptr<EndpointSet> endpoints(Role role) override;
  Async<bool> sample(PortId port, bool with_counters) override;
  Async<Attempt<Trace>> trace(PortId from, std::string peer, PortView to, uint32_t flow_label,
                              TracePlan plan) override;
  WallTime wall_time() const override { return std::chrono::system_clock::now() + skew_; }

 private:
  Async<Attempt<Call>> dial(Hello greeting) override;
  void poll_port(size_t rail, bool with_counters);
  Async<> run_tasks();
  Async<> review_findings();
  void report_alarms();

  Fleet& fleet_;
  size_t index_;
  Duration skew_;
  bool alive_ = true;
};

}  // namespace fabricprobe::sim
