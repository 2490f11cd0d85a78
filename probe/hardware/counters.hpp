#pragma once

#include <cstdint>
#include <optional>

#include "probe/base/names.hpp"

namespace fabricprobe {

// The counters that count as evidence, under one name whatever the driver calls them.
enum class Counter : uint8_t {
  // The cable or the port itself.
  symbol_errors,
  link_error_recoveries,
  receive_errors,
  link_integrity_errors,
  link_downs,
  // Loss anywhere on the path.
  transmit_discards,
  sequence_errors,
  ack_timeouts,
  retries_exceeded,
  // Congestion.
  transmit_wait,
  congestion_notifications,
  ecn_marks,
};
constexpr auto names_of(Counter) {
  return names("symbol_errors", "link_error_recoveries", "receive_errors", "link_integrity_errors",
               "link_downs", "transmit_discards", "sequence_errors", "ack_timeouts", "retries_exceeded",
               "transmit_wait", "congestion_notifications", "ecn_marks");
}

struct CounterValue {
  uint64_t value = 0;
  bool saturated = false;  // stuck at the ceiling of its width, so that it no longer counts

  bool operator==(const CounterValue&) const = default;
};

using Counters = EnumMap<Counter, std::optional<CounterValue>>;

// Bytes through a port since some moment in the past.
struct Traffic {
  uint64_t transmitted = 0;
  uint64_t received = 0;
  // What the kernel's own stack moved. Depending on the driver, the two pairs overlap or do not.
  uint64_t netdev_transmitted = 0;
  uint64_t netdev_received = 0;

  bool operator==(const Traffic&) const = default;
};

}  // namespace fabricprobe
