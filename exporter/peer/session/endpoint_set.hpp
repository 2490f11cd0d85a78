#pragma once

#include "exporter/host/gpu_helper/gpu_process.hpp"
#include "exporter/peer/session/prober.hpp"

namespace fabricprobe {

// For any one verbs call. Connecting over a dead link takes a second for each QP.
constexpr Duration kVerbsPatience = 4s;

// How much longer each wait of a meeting may take when an end has a GPU to start.
constexpr Duration extra_patience(Memory memory) { return memory == Memory::host ? 0s : kGpuStartPatience; }

// This node's ends of the probes that one meeting runs together. Each step runs on all of them in parallel,
// off the loop and under a time limit, and passes over those that have a problem.
class EndpointSet {
 public:
  struct End {
    PortId port;
    ProbeSpec spec;
    std::optional<Problem> problem;
    EndpointAddress address;
    EndpointAddress remote;
    Measurement measured;
    std::shared_ptr<Endpoint> endpoint;
    std::optional<int> numa_node;
  };

  EndpointSet(Prober& prober, Role role) : prober_(prober), role_(role) {}

  std::vector<End> ends;

  Async<> open();
  // Leaves in each end's `address` what it agreed to.
  Async<> connect();
  // Must be followed by end_run().
  void begin_run(Time start_at);
  Async<> end_run();
  void cancel();
  // Leaves in each end's `problem` what was wrong with the bytes, if asked to verify them.
  Async<> close(bool verify);

 private:
  template <typename Value>
  struct Pending {
    size_t index;
    Future<Attempt<Value>> future;
  };

  template <typename Value>
  std::vector<Pending<Value>> start(auto job_for, Time limit);
  template <typename Value, typename Take>
  Async<> collect(std::vector<Pending<Value>> pending, Time limit, Take take);

  void note_trouble(const End& end);

  Prober& prober_;
  Role role_;
  std::vector<Pending<Measurement>> running_;
  Time run_limit_;
};

}  // namespace fabricprobe
