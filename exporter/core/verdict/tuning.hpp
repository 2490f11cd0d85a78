#pragma once

#include "probe/measure/plan.hpp"

namespace fabricprobe {

// Leases are held from before a common start, so it cannot be far off.
constexpr Duration kLongestLead = 6s;

// What an operator changed for one `check`. Whatever is not set follows the initiator's configuration.
struct Tuning {
  std::optional<Duration> duration;
  std::optional<uint32_t> message_bytes;
  std::optional<uint64_t> messages;
  std::optional<Duration> timeout;
  std::optional<size_t> queue_pairs;
  std::optional<int> numa_node;
  std::optional<Connection> connection;
  bool force = false;    // also on ports that jobs use
  bool steered = false;  // over a traced route, which ECE might leave
  bool bursts = false;   // as short as spot checks, and against their mark

  std::optional<Rate> line_rate;
  std::optional<double> pass_ratio;
  bool against_line_rate = false;
  std::optional<Duration> latency_limit;

  // Transfers of one group run at the same time, from an instant on the initiator's clock.
  std::optional<uint64_t> group;
  std::optional<WallTime> start_at;
  uint32_t ports_on_slot = 1;  // that share the PCIe link meanwhile
  uint32_t rails_at_once = 1;  // of one meeting
};

}  // namespace fabricprobe
