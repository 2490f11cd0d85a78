#pragma once

#include "tests/sim/exporter.hpp"
#include "tests/sim/harm.hpp"
#include "tests/sim/loop.hpp"

namespace fabricprobe::sim {

// A finding that one of the exporters raised.
struct Alarm {
  size_t node = 0;
  Time at;
  Fault fault;
};

// The modelled cluster and its exporters. One exists at a time.
class Fleet {
 public:
  enum class Exporters : uint8_t {
    serving,    // on every node. They crash, and jobs come and go, by themselves
    answering,  // on every node, as agents of `check`
    on_call,    // each lasts for a few meetings, so that a fleet of any size takes no memory
  };

  // Runs until the exporters have begun to measure.
  explicit Fleet(const Model& cluster_model, Exporters kind = Exporters::serving);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet();

  bool running() const { return running_; }
  void set_job(size_t node, const std::optional<Job>& job);
  // Null if the node has never had one.
  std::shared_ptr<Exporter> exporter(size_t node);
  Exporter& start_exporter(size_t node);
  bool ready(size_t node) { return exporters_[node] && exporters_[node]->ready(); }

  const Model model;
  const std::shared_ptr<const Cluster> cluster;
  Dice dice;
  Hosts hosts;
  Fabric fabric;
  Harm harm;

  std::vector<Alarm> alarms;  // of faults
  std::vector<Alarm> warnings;
  uint64_t probes = 0;
  uint64_t traces = 0;

 private:
  Async<> run_exporter(size_t node);
  Async<> run_jobs(size_t node);
  Async<> poll_during_job(size_t node);
  Async<> dismiss_when_unused(size_t node);

  Exporters kind_;
  std::vector<std::shared_ptr<Exporter>> exporters_;
  bool running_ = true;
};

}  // namespace fabricprobe::sim
