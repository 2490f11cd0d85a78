#pragma once

#include "tests/sim/job.hpp"

namespace fabricprobe::sim {

// The servers: the jobs that they run, and the stalls that lower their readings.
class Hosts {
 public:
  struct Stall {
    double share = 0;  // of the transfer's own length
    bool seen = false;
    bool at_receiver = false;
  };

  explicit Hosts(const Model& model);

  void set_job(size_t node, const std::optional<Job>& job);
  const std::optional<Job>& job(size_t node) const { return hosts_[node].job; }
  const std::vector<size_t>& busy_nodes_of(size_t leaf) const { return busy_nodes_[leaf]; }

  void set_speed(size_t node, double speed) { hosts_[node].speed = speed; }
  double speed(size_t node) const { return hosts_[node].speed; }
  // What befalls a transfer that starts now.
  Stall stall(size_t initiator, size_t responder, size_t rail, Time now);
  bool in_burst(size_t node, size_t rail, Time now);

 private:
  struct Burst {
    Time from{};
    Time until{};
    double low_readings = 0;
    double seen_stalls = 0;
    std::optional<size_t> socket;  // if it strikes only one
  };
  struct Host {
    std::optional<Job> job;
    double speed = 1;
    Burst burst;  // the present one, or the next
  };

  bool burst_strikes(size_t node, size_t rail, Time now);

  Model model_;
  Dice dice_;
  std::vector<Host> hosts_;
  std::vector<std::vector<size_t>> busy_nodes_;  // by leaf
};

}  // namespace fabricprobe::sim
