#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "probe/base/reason.hpp"
#include "probe/hardware/port.hpp"
#include "probe/verbs/handles.hpp"

namespace fabricprobe {

// Registered memory: a source half, a sink half, and after them a scratch area for light probes. So a
// port can send, receive and answer light probes at once, and none of them spoils another's bytes.
class Buffer {
 public:
  static constexpr size_t kScratchBytes = 8 * kKiB;

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  static constexpr size_t total_bytes(size_t half) { return 2 * half + kScratchBytes; }
  size_t half_bytes() const { return half_; }
  uint64_t source() const { return address_; }
  uint64_t sink() const { return address_ + half_; }
  uint64_t scratch() const { return address_ + 2 * half_; }
  uint32_t lkey() const { return region_->lkey; }
  uint32_t rkey() const { return region_->rkey; }

  virtual Attempt<void> fill_source(size_t bytes, uint64_t seed) = 0;
  virtual Attempt<bool> sink_holds(size_t bytes, uint64_t seed) = 0;

 protected:
  Buffer(uint64_t address, size_t half) : address_(address), half_(half) {}

  // The owner of the memory resets this before it frees the memory.
  Handle<ibv_mr> region_;

 private:
  uint64_t address_;
  size_t half_;
};

struct BufferOptions {
  std::optional<int> numa_node;
  bool relaxed_ordering = true;

  unsigned access() const;
  bool operator==(const BufferOptions&) const = default;
};

Attempt<std::shared_ptr<Buffer>> make_host_buffer(ibv_pd& domain, const PortId& port, size_t half_bytes,
                                                  const BufferOptions& options);

// Every word depends on the seed and on its place, so neither stale nor misplaced bytes can pass.
void write_pattern(std::span<std::byte> memory, uint64_t seed);
bool holds_pattern(std::span<const std::byte> memory, uint64_t seed);

}  // namespace fabricprobe
