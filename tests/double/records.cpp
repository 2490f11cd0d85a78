#include "records.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "files.hpp"

namespace verbs_double {
namespace {

// A QP number has the node in its top 8 bits, and below that a count of uses and the record's position.
constexpr uint32_t kNumbersPerNode = 1 << 16;

std::string fleet_folder() {
  const auto node = environment("DOUBLE_NODE");
  return std::string(node.substr(0, node.rfind('/')));
}

std::shared_ptr<NodeRecord> map_file(int node) {
  const auto path = fleet_folder() + "/records/n" + std::to_string(node);
  const int file = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  const bool sized = ::lseek(file, 0, SEEK_END) > 0 || ::ftruncate(file, sizeof(NodeRecord)) == 0;
  void* memory =
      sized ? ::mmap(nullptr, sizeof(NodeRecord), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  ::close(file);
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<NodeRecord*>(memory), [](NodeRecord* record) { ::munmap(record, sizeof *record); }};
}

}  // namespace

Seconds now() {
  return std::chrono::duration<Seconds>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void ByteCount::add(uint64_t bytes) {
  if (const auto second = static_cast<int64_t>(now()); second_.exchange(second) != second)
    total_before_second_ = total();
  total_ += bytes;
}

uint64_t ByteCount::total_at_last_second() const {
  return second_ == static_cast<int64_t>(now()) ? total_before_second_.load() : total();
}

uint64_t ByteCount::shown(uint64_t bytes) {
  uint64_t before = shown_;
  while (before < bytes && !shown_.compare_exchange_weak(before, bytes)) {
  }
  return std::max(before, bytes);
}

QueuePairRecord* NodeRecord::new_queue_pair(int node) {
  for (uint32_t position = 0; position < kQueuePairs; ++position) {
    auto& record = queue_pairs[position];
    if (record.in_use || record.in_use.exchange(true)) continue;
    record.access = 0;
    record.receives_posted = record.receives_filled = 0;
    record.number = node * kNumbersPerNode + (++record.uses * kQueuePairs + position) % kNumbersPerNode;
    return &record;
  }
  return nullptr;
}

int node_of_queue_pair(uint32_t number) { return static_cast<int>(number / kNumbersPerNode); }

// Peers' records are mapped only while they are needed, so that they add nothing to the memory in use.
std::shared_ptr<NodeRecord> map_record(int node) {
  // Never destroyed: other threads may still use it while the process exits.
  static const auto* const own = new std::shared_ptr<NodeRecord>(map_file(own_node()));
  return node == own_node() ? *own : map_file(node);
}

int own_node() {
  static const int number = [] {
    const std::string folder(environment("DOUBLE_NODE"));
    const auto name = folder.rfind("/n");
    return name == std::string::npos ? 0 : static_cast<int>(std::strtol(&folder[name + 2], nullptr, 10));
  }();
  return number;
}

std::string node_folder(int node) { return fleet_folder() + "/n" + std::to_string(node); }

}  // namespace verbs_double
