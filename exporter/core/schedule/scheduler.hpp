#pragma once

#include <memory>
#include <span>

#include "exporter/core/schedule/cluster.hpp"
#include "exporter/core/schedule/tournament.hpp"
#include "exporter/core/verdict/probe_result.hpp"

namespace fabricprobe {

// This node's place in the cluster.
struct Membership {
  std::shared_ptr<const Cluster> cluster = std::make_shared<Cluster>(Members());
  std::optional<size_t> index;  // nothing if the list does not have this node
  std::string name;

  bool has_peers() const { return index && cluster->members().size() > 1; }
};

struct ScheduleRules {
  Duration slot = 5s;
  std::vector<TransferKind> kinds;  // they take turns
  bool cross_rail = false;
};

// Decides whom this node meets in each slot, and when.
class Scheduler {
 public:
  void configure(Membership membership, ScheduleRules rules);
  // How long this node's transfers of one meeting take, so that the stagger leaves room for them.
  void set_meeting_time(Duration time) { meeting_time_ = time; }

  // `idle_ports` are those that could take a timed transfer now. One task runs at a time.
  std::optional<Task> due(WallTime now, std::span<const PortId> idle_ports);
  void done(const Task& task, std::span<const ProbeResult> results);
  Duration time_to_next(WallTime now) const;
  std::optional<std::string> next_partner(WallTime now) const;

 private:
  uint64_t slot_at(WallTime now) const { return now.time_since_epoch() / rules_.slot; }
  std::optional<size_t> partner_in(uint64_t slot) const;
  WallTime start_in(uint64_t slot) const;
  Task task_for(uint64_t slot, Purpose purpose, const std::string& responder) const;
  std::optional<Task> stand_in(uint64_t slot, std::span<const PortId> idle_ports);

  Membership membership_;
  ScheduleRules rules_;
  Tournament tournament_{0};
  Duration meeting_time_{};

  std::optional<uint64_t> last_slot_;
  bool running_ = false;
  std::vector<PortId> unmeasured_;  // in this slot, for want of a partner
  size_t stand_in_rank_ = 0;        // the last one that helped, or the next one to try
  size_t tries_left_ = 0;
  size_t fruitless_tries_ = 0;
};

}  // namespace fabricprobe
