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
  out_of_sequence,  // packets that this port received out of order
  ack_timeouts,
  retries_exceeded,
  // Congestion.
  transmit_wait,
  congestion_notifications,
  ecn_marks,
  // The physical layer. These come in PhysicalCounters, and never in Counters.
  fec_corrected_bits,
  fec_corrected_blocks,
  fec_uncorrectable_blocks,
  uncorrected_symbols,
  pause_storms,
  pcie_correctable,
  pcie_nonfatal,
  pcie_fatal,
  pcie_bridge_correctable,
  pcie_bridge_nonfatal,
  pcie_bridge_fatal,
};
constexpr auto names_of(Counter) {
  return names("symbol_errors", "link_error_recoveries", "receive_errors", "link_integrity_errors",
               "link_downs", "transmit_discards", "sequence_errors", "out_of_sequence", "ack_timeouts",
               "retries_exceeded", "transmit_wait", "congestion_notifications", "ecn_marks",
               "fec_corrected_bits", "fec_corrected_blocks", "fec_uncorrectable_blocks",
               "uncorrected_symbols", "pause_storms", "pcie_correctable", "pcie_nonfatal", "pcie_fatal",
               "pcie_bridge_correctable", "pcie_bridge_nonfatal", "pcie_bridge_fatal");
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

// Packets that came out of order, as the two ends of a flow count them.
inline uint64_t resends_in(const Counters& counters) {
  return counters[Counter::sequence_errors].value_or(CounterValue()).value +
         counters[Counter::out_of_sequence].value_or(CounterValue()).value;
}

}  // namespace fabricprobe
