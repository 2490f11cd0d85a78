#include "tests/sim/hosts.hpp"

namespace fabricprobe::sim {

Hosts::Hosts(const Model& model)
    : model_(model), dice_(model.seed ^ mix(1)), hosts_(model.nodes), busy_nodes_(model.leaves()) {}

void Hosts::set_job(size_t node, const std::optional<Job>& job) {
  hosts_[node].job = job;
  auto& busy = busy_nodes_[model_.leaf_of(node)];
  std::erase(busy, node);
  if (job) busy.push_back(node);
}

bool Hosts::in_burst(size_t node, size_t rail, Time now) {
  auto& burst = hosts_[node].burst;
  if (now >= burst.until) {
    burst.from = now + dice_.waiting_time(model_.between_bursts);
    burst.until = burst.from + dice_.between(2s, 10s);
    burst.low_readings = dice_.between(0.6, 1.0);
    // In every other burst the thread wakes on time, as when memory bandwidth is what runs short.
    burst.seen_stalls = dice_.chance(0.5) ? 0.5 : 0;
    burst.socket = dice_.chance(0.5) ? std::optional(dice_.below(kRails / kRailsPerSocket)) : std::nullopt;
  }
  return now >= burst.from && (!burst.socket || burst.socket == rail / kRailsPerSocket);
}

bool Hosts::burst_strikes(size_t node, size_t rail, Time now) {
  return in_burst(node, rail, now) && dice_.chance(hosts_[node].burst.low_readings);
}

Hosts::Stall Hosts::stall(size_t initiator, size_t responder, size_t rail, Time now) {
  const auto at_sender = [this](double seen) { return Stall{dice_.between(0.2, 1.0), dice_.chance(seen)}; };
  // Only the initiator has a thread that can notice.
  const auto at_receiver = [this] { return Stall{.share = dice_.between(0.2, 1.0), .at_receiver = true}; };
  if (burst_strikes(responder, rail, now)) return at_receiver();
  if (burst_strikes(initiator, rail, now)) return at_sender(hosts_[initiator].burst.seen_stalls);
  if (!dice_.chance(model_.stalled_readings)) return {};
  return dice_.chance(0.5) ? at_sender(1) : at_receiver();
}

}  // namespace fabricprobe::sim
