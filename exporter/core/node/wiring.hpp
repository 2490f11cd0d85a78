#pragma once

#include <set>

#include "exporter/config/hosts/cabling.hpp"
#include "exporter/core/node/local_port.hpp"
#include "exporter/core/schedule/cluster.hpp"

namespace fabricprobe {

// Where this node's cables lead, and which leaf each member is under on each rail. It knows that from the
// plan, from the switches and from the peers.
class Wiring {
 public:
  void configure(std::shared_ptr<const Cluster> declared, std::optional<size_t> self, CablingPlan plan);
  // Says whether anything has changed.
  bool set_seen(std::vector<SeenCable> cables);
  // Gives the port its neighbor and its leaf.
  void place(LocalPort& port);
  void learn(size_t member, std::span<const PortView> theirs, size_t own_ports);

  std::optional<uint32_t> leaf_of(size_t member, const std::string& rail) const;

  // If there is news, and not too often: judges each port's cabling, and gives the cluster as it is now
  // known.
  std::shared_ptr<const Cluster> review(std::span<LocalPort> ports, Time now);

 private:
  const PlannedCable* planned_for(const Port& port) const;
  const SeenCable* seen_at(const Port& port) const;
  void note(const std::string& rail, size_t member, uint32_t leaf);
  std::string miscabling_of(const LocalPort& port) const;
  std::string break_of_pattern(const PortView& port) const;

  std::shared_ptr<const Cluster> declared_;
  std::optional<size_t> self_;
  CablingPlan plan_;
  std::vector<SeenCable> seen_;
  std::map<std::string, std::vector<uint32_t>> leaves_;  // by rail, then by member; 0 if not known
  std::set<std::string> seeded_;                         // the rails that have taken the plan's leaves
  bool has_news_ = false;
  Time next_review_{};
};

}  // namespace fabricprobe
