#pragma once

#include <deque>

#include "tests/sim/fabric.hpp"

namespace fabricprobe::sim {

// What the timed transfers did to the ports, as the wire saw it. No exporter's own account is taken.
class Harm {
 public:
  Harm(size_t nodes, const Hosts& hosts) : hosts_(hosts), ports_(nodes * kRails) {}

  // When a transfer has ended.
  void add(const Route& route, Time began, Duration wire_time, bool is_spot_check) {
    const auto meets_job = [&](size_t node) {
      return hosts_.job(node) && hosts_.job(node)->exchanges_during(route.rail, began, wire_time);
    };
    if (is_spot_check) {
      time_in_spot_checks += wire_time;
      if (meets_job(route.from) || meets_job(route.to)) time_taken_from_jobs += kCostOfMeeting;
    }
    // A job that starts while the QPs are being connected is too late to be seen.
    constexpr Duration kTooNew = 250ms;
    for (const auto node : {route.from, route.to}) {
      const auto& job = hosts_.job(node);
      starts_on_busy_ports_ += !is_spot_check && job && job->uses(route.rail) && job->since + kTooNew < began;
      add_duty(ports_[node * kRails + route.rail], wire_time, began + wire_time);
    }
  }

  size_t starts_on_busy_ports() const { return starts_on_busy_ports_; }
  double highest_duty() const { return to_seconds(most_in_a_minute_) / to_seconds(kMinute); }

  // Summed over the fleet, as a job that spans it would feel them.
  Duration time_in_spot_checks{};
  Duration time_taken_from_jobs{};

 private:
  static constexpr Duration kCostOfMeeting = 5ms;
  static constexpr Duration kMinute = 60s;

  struct PortUse {
    std::deque<std::pair<Time, Duration>> transfers;
    Duration total{};
  };

  void add_duty(PortUse& port, Duration wire_time, Time now) {
    port.transfers.emplace_back(now, wire_time);
    port.total += wire_time;
    for (; port.transfers.front().first + kMinute <= now; port.transfers.pop_front())
      port.total -= port.transfers.front().second;
    most_in_a_minute_ = std::max(most_in_a_minute_, port.total);
  }

  const Hosts& hosts_;
  std::vector<PortUse> ports_;
  Duration most_in_a_minute_{};
  size_t starts_on_busy_ports_ = 0;
};

}  // namespace fabricprobe::sim
