#pragma once

#include "tests/sim/model.hpp"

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

  void set_job(size_t node, bool running, Time now);
  std::optional<Time> job_since(size_t node) const { return hosts_[node].job_since; }
  // What jobs have sent through each of the node's ports so far.
  uint64_t job_bytes(size_t node, Time now) const;
  bool job_is_sending(size_t node, Time now) const;
  double busy_share_of_leaf(size_t leaf) const;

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
    std::optional<Time> job_since;
    uint64_t earlier_jobs_bytes = 0;
    double speed = 1;
    Burst burst;  // the present one, or the next
  };

  bool burst_strikes(size_t node, size_t rail, Time now);

  Model model_;
  Dice dice_;
  std::vector<Host> hosts_;
  std::vector<int> jobs_in_leaf_;
};

}  // namespace fabricprobe::sim
