#pragma once

#include "exporter/host/gpu_helper/gpu_process.hpp"
#include "exporter/host/threads/future.hpp"

namespace fabricprobe {

// For any one verbs call. Connecting over a dead link takes a second for each QP.
constexpr Duration kVerbsPatience = 4s;

// How much longer each wait of a meeting may take when an end has a GPU to start.
constexpr Duration extra_patience(Memory memory) { return memory == Memory::host ? 0s : kGpuStartPatience; }

// This node's ends of the probes that one meeting runs together. Each step runs on all of them in parallel
// and under a time limit, and passes over those that have a problem.
class EndpointSet {
 public:
  struct End {
    PortId port;
    ProbeSpec spec;
    std::optional<Problem> problem;
    EndpointAddress address;
    EndpointAddress remote;
    Measurement measured;
    bool to_verify = false;
    std::shared_ptr<Endpoint> endpoint;
    std::optional<int> numa_node;
  };

  EndpointSet() = default;
  EndpointSet(const EndpointSet&) = delete;
  EndpointSet& operator=(const EndpointSet&) = delete;
  virtual ~EndpointSet() = default;

  virtual Async<> open() = 0;
  // Leaves in each end's `address` what it agreed to.
  virtual Async<> connect() = 0;
  // Must be followed by end_run() or close().
  virtual void begin_run(Time start_at) = 0;
  virtual Async<> end_run() = 0;
  // Leaves in the `problem` of each end `to_verify` what was wrong with the bytes.
  virtual Async<> close() = 0;

  std::vector<End> ends;
};

}  // namespace fabricprobe
