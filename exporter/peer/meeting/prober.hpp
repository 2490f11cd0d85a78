#pragma once

#include "exporter/core/node/node.hpp"
#include "exporter/peer/meeting/conversation.hpp"
#include "exporter/peer/meeting/endpoint_set.hpp"

namespace fabricprobe {

// How long a task can take at the most, all its time limits together.
constexpr Duration kTaskPatience = 1min;

// A node that takes part in meetings. The virtual functions are all that it needs of its machine, so the
// simulator and the unit tests run the same meetings as the exporter.
class Prober {
 public:
  Prober(asio::io_context& event_loop, uint64_t seed);
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;
  virtual ~Prober() = default;

  // An exporter does these two in turn. An agent of `check` only answers.
  void start_due_tasks();
  Async<bool> wait_for_work();

  // As initiator, or by asking the task's initiator.
  Async<std::vector<ProbeResult>> perform(Task task);
  // As initiator, for another node or for `check`.
  Async<Measured> measure(Measure request);
  void observe(const ProbeResult& result, Role role);
  // The node's health, as it goes into messages.
  std::vector<DatedFault> findings();

  // Tells the node whether the peer answered.
  Async<Attempt<Call>> call(std::string peer);
  virtual Hello greeting(const std::string& to);
  virtual void greeted_by(const Hello& hello);

  virtual std::unique_ptr<EndpointSet> endpoints(Role role) = 0;
  // Gives the node a fresh look at one port. Says whether that came in time.
  virtual Async<bool> sample(PortId port, bool with_counters) = 0;
  virtual Async<Attempt<Trace>> trace(PortId from, std::string peer, PortView to, uint32_t flow_label,
                                      TracePlan plan) = 0;
  virtual WallTime wall_time() const { return std::chrono::system_clock::now(); }

  asio::io_context& loop;
  Node node;
  Random random;
  std::function<Async<PauseSet>(SetPause)> set_pause;  // only an exporter has one
  Signal activity;  // raised when the node may have something new to do or to tell

 private:
  // Reaches the node that `greeting` is for.
  virtual Async<Attempt<Call>> dial(Hello greeting) = 0;
  // Of a host that a check names, and that need not be a member.
  virtual void learn_addresses(const Hello& /*contact*/) {}

  Async<> run_task(Task task);
  Async<std::vector<ProbeResult>> delegate(Task task);

  Time wakes_at_ = Time::max();
};

}  // namespace fabricprobe
