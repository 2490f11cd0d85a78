#pragma once

#include <vector>

#include "exporter/core/diagnosis/fault.hpp"

namespace fabricprobe {

// The same instant on both clocks: decisions use the steady one, and people, files and peers the wall clock.
struct Now {
  Time steady = Clock::now();
  WallTime wall = std::chrono::system_clock::now();

  WallTime to_wall(Time time) const { return wall + (time - steady); }
  double unix_seconds(Time time) const { return to_seconds(to_wall(time).time_since_epoch()); }
};

// A finding as it leaves this process.
struct DatedFault {
  Fault fault;
  WallTime since;
};

inline std::vector<DatedFault> dated(const std::vector<Fault>& faults, const Now& now) {
  std::vector<DatedFault> result;
  result.reserve(faults.size());
  for (const auto& fault : faults) result.push_back({fault, now.to_wall(fault.since)});
  return result;
}

inline std::vector<Fault> undated(const std::vector<DatedFault>& faults, const Now& now) {
  std::vector<Fault> result;
  result.reserve(faults.size());
  for (const auto& [fault, since] : faults)
    result.emplace_back(fault).since = now.steady + (since - now.wall);
  return result;
}

}  // namespace fabricprobe
