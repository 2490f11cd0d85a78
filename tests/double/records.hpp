// What the processes of a fleet tell each other: one file for each node, which they map into memory.
// All zeros is the state at boot. There are no locks, because tests stop and kill these processes.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>

namespace verbs_double {

// Times are on CLOCK_MONOTONIC. Rates are in bytes per second.
using Seconds = double;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();
Seconds now();

enum Direction : uint8_t { kTransmit, kReceive };
template <typename T>
using ByDirection = std::array<T, 2>;

// The bytes that one device has moved in one direction.
class ByteCount {
 public:
  void add(uint64_t bytes);
  uint64_t total() const { return total_; }
  uint64_t total_at_last_second() const;
  // Raises `bytes` to the most that any reader was shown, so that a counter never steps back.
  uint64_t shown(uint64_t bytes);

 private:
  std::atomic<uint64_t> total_;
  std::atomic<int64_t> second_;  // of the last addition
  std::atomic<uint64_t> total_before_second_;
  std::atomic<uint64_t> shown_;
};

// A transfer's use of a channel. It lapses by itself, so a killed process leaves none behind.
struct Claim {
  std::atomic<Seconds> from;
  std::atomic<Seconds> until;
  std::atomic<double> demand;
};

// One direction of a cable or of a PCIe link.
using Channel = std::array<Claim, 16>;

// Where a SEND may land.
struct Receive {
  uint64_t id;
  uint64_t address;
  uint64_t length;
};

struct QueuePairRecord {
  std::atomic<bool> in_use;
  std::atomic<uint32_t> uses;
  std::atomic<uint32_t> number;  // 0 once it answers no more
  std::atomic<int> process;
  std::atomic<unsigned> access;
  std::array<char, 32> device;
  // A ring of Receive in the memory of `process`.
  std::atomic<uint64_t> ring;
  std::atomic<uint64_t> ring_size;
  std::atomic<uint64_t> receives_posted;
  std::atomic<uint64_t> receives_filled;
  std::atomic<uint32_t> last_length;
};

struct NodeRecord {
  static constexpr size_t kDevices = 64;
  static constexpr uint32_t kQueuePairs = 4096;

  std::array<ByDirection<ByteCount>, kDevices> rdma_bytes;
  std::array<ByDirection<ByteCount>, kDevices> netdev_bytes;
  std::array<ByDirection<Channel>, kDevices> cables;
  std::array<ByDirection<Channel>, kDevices> cards;
  std::array<QueuePairRecord, kQueuePairs> queue_pairs;

  QueuePairRecord& queue_pair(uint32_t number) { return queue_pairs[number % kQueuePairs]; }
  // Gives a record a new number, unique in the fleet. Null if all are in use.
  QueuePairRecord* new_queue_pair(int node);
};

int node_of_queue_pair(uint32_t number);

// Null if the fleet has no such node.
std::shared_ptr<NodeRecord> map_record(int node);

// DOUBLE_NODE is the folder of this process's node, such as /tmp/fleet/n2. Without it, the number is 0.
int own_node();
std::string node_folder(int node);

}  // namespace verbs_double
