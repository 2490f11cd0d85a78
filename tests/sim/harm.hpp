#pragma once

#include <deque>

#include "tests/sim/hosts.hpp"

namespace fabricprobe::sim {

// What the timed transfers did to the ports, as the wire saw it. No exporter's own account is taken.
class Harm {
 public:
  explicit Harm(size_t nodes) : ports_(nodes * kRails) {}

  void transfer_begins(std::optional<Time> job_since, Time now) {
    // A job that starts while the QPs are being connected is too late to be seen.
    constexpr Duration kTooNew = 250ms;
    starts_on_busy_ports_ += job_since && *job_since + kTooNew < now;
  }

  void transfer_ended(size_t node, size_t rail, Duration wire_time, Time now) {
    auto& port = ports_[node * kRails + rail];
    port.transfers.emplace_back(now, wire_time);
    port.total += wire_time;
    for (; port.transfers.front().first + kMinute <= now; port.transfers.pop_front())
      port.total -= port.transfers.front().second;
    most_in_a_minute_ = std::max(most_in_a_minute_, port.total);
  }

  size_t starts_on_busy_ports() const { return starts_on_busy_ports_; }
  double highest_duty() const { return to_seconds(most_in_a_minute_) / to_seconds(kMinute); }

 private:
  static constexpr Duration kMinute = 60s;

  struct PortUse {
    std::deque<std::pair<Time, Duration>> transfers;
    Duration total{};
  };

  std::vector<PortUse> ports_;
  Duration most_in_a_minute_{};
  size_t starts_on_busy_ports_ = 0;
};

}  // namespace fabricprobe::sim
