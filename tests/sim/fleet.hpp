#pragma once

#include "tests/sim/fabric.hpp"
#include "tests/sim/harm.hpp"
#include "tests/sim/loop.hpp"

namespace fabricprobe::sim {

class Fleet;

// One node's exporter: the shipped Node, driven as `serve` drives it.
class Exporter {
 public:
  Exporter(Fleet& fleet, size_t index);

  // With the faults that stood when it last stopped.
  void start();
  void crash() { alive_ = false; }
  bool alive() const { return alive_; }
  // Whether it has watched its ports stay quiet for long enough to time transfers on them.
  bool ready();

  size_t index() const { return index_; }
  Node& node() { return *node_; }

  void observe(const ProbeResult& result, Role role);
  void count_own_bytes(size_t rail, uint64_t bytes) { own_bytes_[rail] += bytes; }
  void sample(size_t rail);
  void sample_all();

 private:
  WallTime wall_time() const;
  void after_activity();
  Process wake_at(Time at);
  Process run_task(Task task);

  Fleet& fleet_;
  size_t index_;
  Duration skew_;
  std::optional<Node> node_;
  bool alive_ = false;
  Time next_wake_ = Time::max();
  std::array<uint64_t, kRails> own_bytes_{};
};

// A fault that one of the exporters raised.
struct Alarm {
  size_t node = 0;
  Time at;
  Fault fault;
};

// The modelled cluster with an exporter on every node. Exporters crash and jobs come and go by themselves.
class Fleet {
 public:
  // Runs until the exporters have begun to measure.
  explicit Fleet(const Model& cluster_model);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet() { loop.stop(); }

  void set_job(size_t node, bool running);
  Exporter& exporter_named(const std::string& name) { return exporters[node_named(name)]; }

  const Model model;
  const std::shared_ptr<const Cluster> cluster;
  Loop loop;
  Dice dice;
  Hosts hosts;
  Fabric fabric;
  Harm harm;
  std::deque<Exporter> exporters;

  std::vector<Alarm> alarms;
  uint64_t probes = 0;

 private:
  Process run_exporter(Exporter& exporter);
  Process run_jobs(size_t node);
  Process poll_during_job(size_t node);
};

}  // namespace fabricprobe::sim
