#pragma once

#include <cstdint>
#include <optional>

#include "probe/base/operation.hpp"
#include "probe/base/reason.hpp"
#include "probe/base/units.hpp"
#include "probe/verbs/address.hpp"

namespace fabricprobe {

constexpr uint64_t kMaxMessageBytes = 64 * kMiB;
constexpr uint64_t kMaxMessages = 100'000'000;
constexpr size_t kMaxQueuePairs = 64;
constexpr uint32_t kMaxQueueDepth = 8192;
constexpr Duration kMaxTransferTime = 10min;

// The shape of one timed transfer. Counts are for each QP.
struct TransferPlan {
  Operation operation = Operation::write;
  Memory memory = Memory::host;
  uint32_t message_bytes = 0;
  uint64_t warm_up_messages = 0;
  uint64_t messages = 0;
  uint32_t queue_depth = 0;
  Duration expected_time{};  // of the timed part, on a healthy link
  Duration deadline{};       // for warm-up and timed part together
  Duration ack_timeout{};
  uint64_t seed = 0;  // of the bytes sent
};

// What an operator may ask for; the rest follows from the link's rate.
struct TransferWishes {
  Duration duration = 20ms;
  std::optional<uint32_t> message_bytes;
  std::optional<uint64_t> messages;
  std::optional<Duration> timeout;
  bool burst = false;        // as short as can be timed at all, for a coarser reading
  uint64_t least_bytes = 0;  // of a burst
};

TransferPlan plan_transfer(Rate expected, size_t queue_pairs, const TransferWishes& wishes);

// A count of lost packets: each end sends numbered datagrams, and notes which of the other's arrive.
struct CountPlan {
  static constexpr uint32_t kPackets = 10'000;
  static constexpr Rate kFastest = Rate::gigabits(1);
  static constexpr Duration kLongest = 1min;

  uint32_t packet_bytes = 0;
  Rate pace;  // on the wire

  Duration duration() const;
};

// At a hundredth of the line rate, so that it may run beside a job.
CountPlan plan_count(Rate line_rate, int mtu);

// One probe, as both ends set it up.
struct ProbeSpec {
  Path path;
  std::optional<TransferPlan> transfer;  // without this or a count, a light probe
  Connection connection = Connection::direct;
  std::optional<int> numa_node;  // for threads and buffers, instead of the NIC's
  std::optional<CountPlan> count;
  // The responder of a light probe tells whether it heard anything. If so, what was lost was lost on the way
  // back.
  bool asks_if_heard = false;

  // For which it may keep the wire, beyond the time limits of single calls.
  Duration deadline() const {
    return transfer ? transfer->deadline : count ? 2 * count->duration() + 1s : 0s;
  }
};

// A spec can come from a peer, so nothing is allocated before this has passed.
Attempt<void> check_limits(const ProbeSpec& spec);

}  // namespace fabricprobe
