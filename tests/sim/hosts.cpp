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

bool Hosts::burst_strikes(Burst& burst, Time now) {
  if (now >= burst.until) {
    burst.from = now + dice_.waiting_time(model_.between_bursts);
    burst.until = burst.from + dice_.between(2s, 10s);
    burst.low_readings = dice_.between(0.6, 1.0);
    // In every other burst the thread wakes on time, as when memory bandwidth is what runs short.
    burst.seen_stalls = dice_.chance(0.5) ? 0.5 : 0;
  }
  return now >= burst.from && dice_.chance(burst.low_readings);
}

Hosts::Stall Hosts::stall(size_t initiator, size_t responder, Time now) {
  const auto stall_seen = [this](double probability) {
    return Stall{dice_.between(0.2, 1.0), dice_.chance(probability)};
  };
  // Only the initiator has a thread that can notice.
  if (burst_strikes(hosts_[responder].burst, now)) return stall_seen(0);
  if (auto& burst = hosts_[initiator].burst; burst_strikes(burst, now)) return stall_seen(burst.seen_stalls);
  return dice_.chance(model_.stalled_readings) ? stall_seen(0.5) : Stall();
}

}  // namespace fabricprobe::sim
