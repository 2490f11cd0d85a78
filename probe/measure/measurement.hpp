#pragma once

#include <cstdint>
#include <optional>

#include "probe/base/operation.hpp"
#include "probe/base/reason.hpp"
#include "probe/base/units.hpp"

namespace fabricprobe {

// Of the packets that came to one end of a count, up to the last that arrived.
struct PacketCount {
  uint32_t sent = 0;
  uint32_t lost = 0;
};

// What the initiator of one probe saw, or either end of a count.
struct Measurement {
  std::optional<Problem> problem;

  // A light probe.
  std::optional<Duration> latency;
  std::optional<uint32_t> failed_label;
  bool another_label_passed = false;
  Direction failed_direction = Direction::both;
  bool heard = false;  // by the responder, if the spec asks

  // A timed transfer: `bytes` were posted after the clock started, and had completed after `elapsed`.
  uint64_t bytes = 0;
  Duration elapsed{};
  Duration stalled{};    // of `elapsed`, what the NIC may have spent waiting for this thread
  Duration wire_time{};  // from first post to last traffic, warm-up included
  bool complete = false;

  std::optional<PacketCount> counted;
};

}  // namespace fabricprobe
