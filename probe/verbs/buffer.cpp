#include "probe/verbs/buffer.hpp"

#include <sys/mman.h>

#include <cstring>

#include "probe/base/random.hpp"
#include "probe/hardware/locality.hpp"
#include "probe/verbs/errors.hpp"

namespace fabricprobe {
namespace {

// Odd, with bits all over, so that successive words differ in many places.
constexpr uint64_t kPatternStep = 0x9e3779b97f4a7c15;

class HostBuffer final : public Buffer {
 public:
  HostBuffer(void* memory, size_t half)
      : Buffer(reinterpret_cast<uint64_t>(memory), half),
        memory_(static_cast<std::byte*>(memory), total_bytes(half)) {}
  ~HostBuffer() override {
    region_.reset();
    ::munmap(memory_.data(), memory_.size());
  }

  Attempt<void> enrol(ibv_pd& domain, const PortId& port, const BufferOptions& options) {
    if (options.numa_node) bind_memory_to_numa_node(memory_, *options.numa_node);
    auto region =
        created(ibv_reg_mr_iova2(&domain, memory_.data(), memory_.size(), source(), options.access()),
                "ibv_reg_mr", port);
    if (!region) return pass_on(region);
    region_ = std::move(*region);
    return {};
  }

  Attempt<void> fill_source(size_t bytes, uint64_t seed) override {
    write_pattern(memory_.first(bytes), seed);
    return {};
  }
  Attempt<bool> sink_holds(size_t bytes, uint64_t seed) override {
    return holds_pattern(memory_.subspan(half_bytes(), bytes), seed);
  }

 private:
  std::span<std::byte> memory_;
};

}  // namespace

unsigned BufferOptions::access() const {
  // Relaxed ordering is an optional flag: devices and kernels that lack it ignore it.
  return IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
         (relaxed_ordering ? IBV_ACCESS_RELAXED_ORDERING : 0);
}

Attempt<std::shared_ptr<Buffer>> make_host_buffer(ibv_pd& domain, const PortId& port, size_t half_bytes,
                                                  const BufferOptions& options) {
  void* memory = ::mmap(nullptr, Buffer::total_bytes(half_bytes), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return verb_failed("mmap", port, errno);
  auto buffer = std::make_shared<HostBuffer>(memory, half_bytes);
  if (auto enrolled = buffer->enrol(domain, port, options); !enrolled) return pass_on(enrolled);
  return buffer;
}

void write_pattern(std::span<std::byte> memory, uint64_t seed) {
  uint64_t word = mix(seed);
  size_t at = 0;
  for (; at + sizeof word <= memory.size(); at += sizeof word, word += kPatternStep) {
    std::memcpy(memory.data() + at, &word, sizeof word);
  }
  std::memcpy(memory.data() + at, &word, memory.size() - at);
}

bool holds_pattern(std::span<const std::byte> memory, uint64_t seed) {
  uint64_t word = mix(seed);
  size_t at = 0;
  for (; at + sizeof word <= memory.size(); at += sizeof word, word += kPatternStep) {
    if (std::memcmp(memory.data() + at, &word, sizeof word) != 0) return false;
  }
  return std::memcmp(memory.data() + at, &word, memory.size() - at) == 0;
}

}  // namespace fabricprobe
