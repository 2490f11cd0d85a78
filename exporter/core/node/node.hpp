#pragma once

#include "exporter/core/admission/lease.hpp"
#include "exporter/core/diagnosis/diagnosis.hpp"
#include "exporter/core/node/leaf_election.hpp"
#include "exporter/core/node/leaf_uplinks.hpp"
#include "exporter/core/node/peer_states.hpp"
#include "exporter/core/node/port_set.hpp"
#include "exporter/core/verdict/link_probe.hpp"

namespace fabricprobe {

struct NodeSettings {
  Membership membership;
  std::string label;
  Duration slot = 5s;
  ProbeConfig probe;
  PortsConfig ports;
  CablingPlan cabling;
};

// What an operator has allowed for one transfer.
struct Consent {
  bool force = false;     // also on a port that a job uses
  std::string requester;  // see Task
};

// All that one exporter decides and remembers. It does no I/O and is told the time, so that the fleet
// simulator can run the very same code.
class Node {
 public:
  explicit Node(uint64_t seed) : diagnosis_(seed), random_(mix(seed + 1)) {}

  void configure(NodeSettings settings, Time now);
  void set_paused(bool paused) { paused_ = paused; }
  void restore(const StoredState& stored, Time now);
  StoredState state() const;

  // From the hardware.
  void update_ports(const PortList& list, Time now);
  void update_neighbors(Neighbors neighbors, Time now);
  void sample_traffic(const PortId& id, const std::optional<Traffic>& traffic, Time at);
  void sample_counters(const PortId& id, const Counters& counters, Time now);
  void sample_physical(const PortId& id, const PhysicalCounters& counters, Time now);

  // What to do next.
  std::vector<Task> due(Time now, WallTime wall);
  void task_done(const Task& task, std::span<const ProbeResult> results, Time now);
  Duration time_to_next(Time now, WallTime wall) const;
  // The InfiniBand ports whose leaves' uplinks this node is to read.
  std::vector<std::string> leaves_to_read() const;

  // The tournament and all retests wait while a check is under way, which measures the same links.
  void hold_schedule(Time now) { schedule_held_until_ = now + 3s; }

  // While an agent of `check` uses the ports, this node neither starts probes nor takes any.
  void yield_to_agent(Time now);
  // Whether all of its own traffic has shown in the counters, so that the agent will not take it for a job.
  bool has_yielded(Time now) const;
  // For an operator's `status --probe`, which goes through a pause.
  void request_begins() { ++requests_; }
  void request_ends() { --requests_; }
  bool has_request() const { return requests_ > 0; }
  // After such a probe has passed: forgets the flaps and errors of a cable that was reseated during a pause.
  void accept_repair(const PortId& id, Time now);

  // In a meeting.
  bool refuses(const std::string& requester, Time now) const;
  const NodeView& view(Time now);
  void met(const NodeView& peer, Time now);
  void missed(const std::string& peer, const Problem& why, Time now);
  MeetingRules meeting_rules(Time now) const;
  Lease& lease() { return lease_; }
  std::optional<Problem> refusal(const PortId& id, Purpose purpose, Duration worst_case, Time now,
                                 const Consent& consent = {});
  // With the lease held. After a yes, transfer_ended() must follow.
  std::optional<Problem> admit(const PortId& id, Purpose purpose, Duration worst_case, Time now,
                               const Consent& consent = {});
  std::optional<Reason> occupied(const LocalPort& port, Time now) const;
  // Why a port takes no timed transfer just now, if it takes none.
  std::optional<Problem> why_not_probed(const LocalPort& port, Time now) const;
  // A check tries a GPU again at once, where the tournament lets it rest.
  std::optional<Problem> gpu_obstacle(const LocalPort& port, bool on_request, Time now) const;
  void transfer_ended(const PortId& id, Purpose purpose, Duration wire_time, Time now, uint64_t bytes = 0);
  // After a yes, count_ended() must follow. That says whether a job has used the port lately.
  std::optional<Problem> admit_count(const PortId& id, const ProbeSpec& spec, Time now,
                                     const Consent& consent);
  bool count_ended(const PortId& id, Time now);
  void observe(const ProbeResult& result, Role role, Time now);
  void traced(const PortId& id, const Hops& hops);

  // The faults of ports and of the host: one for each cause.
  const std::vector<Fault>& faults() const { return faults_; }
  // The node's one health: those faults, then those of cables and links, then the warnings. Cables and
  // warnings are as of the last review.
  std::vector<Fault> findings() const;
  void review(Time now);
  // A warning about the exporter itself. An empty `detail` withdraws it.
  void warn(Reason reason, const std::string& detail);
  // Whether a stored fault may have been lost, and would not have been found again yet.
  bool in_doubt() const { return in_doubt_; }
  bool has_events() const { return !events_.empty(); }
  std::vector<FaultEvent> take_events() { return std::exchange(events_, {}); }
  const NodeSettings& settings() const { return settings_; }
  const std::vector<TransferKind>& kinds() const { return kinds_; }
  const std::vector<LocalPort>& ports() const { return ports_.all(); }
  LocalPort* port(const PortId& id) { return ports_.find(id); }
  const Diagnosis& diagnosis() const { return diagnosis_; }
  const Scheduler& scheduler() const { return scheduler_; }
  const PeerStates& unwell_peers() const { return unwell_peers_; }
  bool paused() const { return paused_; }
  const std::string& label_of(const std::string& peer) const;

 private:
  void forget_what_is_not_measured();
  void ports_changed(Time now);
  void refresh_occupancy(Time now);
  void collect_events(Time now, bool conditions_changed);
  std::vector<Fault> standing_faults() const;
  std::vector<Fault> standing_warnings(Time now) const;
  std::optional<Fault> warning_of(const LocalPort& port, Time now) const;
  void replace_findings(std::vector<Fault>& list, std::vector<Fault> fresh, Time now);
  void add_surveys(std::vector<Task>& tasks, Time now);
  void survey_done(uint64_t task, Time now);
  void pardon_flaps_of_a_pause(Time now);

  void review_wiring(Time now);
  void add_cable_tasks(std::vector<Task>& tasks, Time now);
  std::vector<Fault> standing_cable_faults() const;

  bool hides_jobs(const LocalPort& port) const;
  bool takes_spot_check(const LocalPort& port, Time now) const;
  void add_spot_checks(std::vector<Task>& tasks, Time now);
  std::optional<Direction> spot_check_due(LocalPort& port, Time now);
  bool spot_check_returns(uint64_t task);
  void observe_spot_check(LocalPort& port, const ProbeResult& result, Role role, Time now) const;
  void judge_spot_checks(LocalPort& port);
  void add_speed_warnings(const LocalPort& port, std::vector<Fault>& warnings) const;

  NodeSettings settings_;
  std::vector<TransferKind> kinds_;
  PortSet ports_;
  Wiring wiring_;
  LeafElection election_;
  SharedTrouble shared_trouble_;
  std::set<uint64_t> comparisons_;  // its tasks
  PeerStates unwell_peers_;
  std::map<PortId, LeafUplinks> leaves_;
  NodeView view_;
  Scheduler scheduler_;
  Diagnosis diagnosis_;
  Random random_;
  Lease lease_;
  uint64_t last_task_id_ = 0;
  Time schedule_held_until_{};
  bool paused_ = false;
  Time yielded_since_{};
  Time yielded_until_{};
  int requests_ = 0;
  size_t surveys_under_way_ = 0;
  bool in_doubt_ = false;
  // Since a peer last answered or called.
  std::optional<Time> last_met_;
  RecentByPeer<int, 3> missed_peers_;
  Problem why_missed_;
  std::map<Reason, std::string> own_warnings_;
  std::vector<PortId> idle_ports_;
  std::optional<Time> last_saw_a_job_;
  std::map<std::string, std::string> labels_;

  std::vector<Fault> faults_;
  std::vector<Fault> cable_faults_;
  std::vector<Fault> warnings_;
  std::vector<FaultEvent> events_;
};

}  // namespace fabricprobe
