#pragma once

#include <cstdint>

#include "probe/base/names.hpp"

namespace fabricprobe {

enum class Operation : uint8_t { write, read, send };
constexpr auto names_of(Operation) { return names("write", "read", "send"); }

enum class Memory : uint8_t { host, cuda };
constexpr auto names_of(Memory) { return names("host", "cuda"); }

// How queue pairs find each other: with addresses from the control channel, or through the connection
// manager.
enum class Connection : uint8_t { direct, rdma_cm };
constexpr auto names_of(Connection) { return names("direct", "rdma_cm"); }

// Where the data flowed, seen from one port.
enum class Direction : uint8_t { transmit, receive, both };
constexpr auto names_of(Direction) { return names("transmit", "receive", "both"); }

constexpr Direction opposite(Direction direction) {
  if (direction == Direction::both) return direction;
  return direction == Direction::transmit ? Direction::receive : Direction::transmit;
}

constexpr Direction initiator_direction(Operation operation) {
  return operation == Operation::read ? Direction::receive : Direction::transmit;
}

}  // namespace fabricprobe
