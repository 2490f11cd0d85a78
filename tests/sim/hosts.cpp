#include "tests/sim/hosts.hpp"

namespace fabricprobe::sim {
namespace {

// A training job exchanges gradients, then computes in silence.
constexpr Duration kJobStep = 6s;
constexpr Duration kJobExchange = 2s;
constexpr Rate kJobRate = kLineRate * 0.5;

}  // namespace

Hosts::Hosts(const Model& model)
    : model_(model), dice_(model.seed ^ mix(1)), hosts_(model.nodes), jobs_in_leaf_(model.leaves()) {}

void Hosts::set_job(size_t node, bool running, Time now) {
  auto& host = hosts_[node];
  if (running == host.job_since.has_value()) return;
  host.earlier_jobs_bytes = job_bytes(node, now);
  host.job_since = running ? std::optional(now) : std::nullopt;
  jobs_in_leaf_[model_.leaf_of(node)] += running ? 1 : -1;
}

uint64_t Hosts::job_bytes(size_t node, Time now) const {
  const auto& host = hosts_[node];
  if (!host.job_since) return host.earlier_jobs_bytes;
  const auto age = now - *host.job_since;
  return host.earlier_jobs_bytes +
         kJobRate.bytes_in(age / kJobStep * kJobExchange + std::min(age % kJobStep, kJobExchange));
}

bool Hosts::job_is_sending(size_t node, Time now) const {
  const auto& since = hosts_[node].job_since;
  return since && (now - *since) % kJobStep < kJobExchange;
}

double Hosts::busy_share_of_leaf(size_t leaf) const {
  return jobs_in_leaf_[leaf] / static_cast<double>(model_.leaf_size());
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
