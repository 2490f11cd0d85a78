#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "probe/hardware/counters.hpp"

namespace fabricprobe {

using PauseTime = std::chrono::duration<double, std::micro>;

// What a port's physical layer has counted since some moment in the past. It counts with or without traffic,
// and costs the NIC more to tell than the counters in the port's own folder. What a port lacks is left out.
struct PhysicalCounters {
  std::map<Counter, uint64_t> events;
  // One for each priority, and in a bond for each member. They can run at once, so their sum can outrun the
  // clock.
  std::vector<PauseTime> pause_sent;
  std::vector<PauseTime> pause_received;

  bool operator==(const PhysicalCounters&) const = default;
};

}  // namespace fabricprobe
