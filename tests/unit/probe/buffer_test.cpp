#include "probe/verbs/buffer.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace fabricprobe {
namespace {

std::vector<std::byte> patterned(size_t bytes, uint64_t seed) {
  std::vector<std::byte> memory(bytes);
  write_pattern(memory, seed);
  return memory;
}

TEST(Pattern, HoldsAtAnyLength) {
  for (const size_t bytes : {1, 7, 8, 9, 4096, 4099})
    EXPECT_TRUE(holds_pattern(patterned(bytes, 5), 5)) << bytes;
}

TEST(Pattern, ShowsOneWrongBitAnywhere) {
  auto memory = patterned(67, 5);
  for (auto& byte : memory) {
    byte ^= std::byte{0x10};
    EXPECT_FALSE(holds_pattern(memory, 5)) << &byte - memory.data();
    byte ^= std::byte{0x10};
  }
}

TEST(Pattern, RefusesUntouchedStaleAndMisplacedBytes) {
  EXPECT_FALSE(holds_pattern(std::vector<std::byte>(64), 0));
  auto memory = patterned(8192, 5);
  EXPECT_FALSE(holds_pattern(memory, 6));
  std::ranges::rotate(memory, memory.begin() + 4096);
  EXPECT_FALSE(holds_pattern(memory, 5));
}

TEST(BufferOptions, RelaxedOrderingIsOnUnlessSwitchedOff) {
  constexpr unsigned kPlain = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
  EXPECT_EQ(BufferOptions().access(), kPlain | IBV_ACCESS_RELAXED_ORDERING);
  EXPECT_EQ(BufferOptions{.relaxed_ordering = false}.access(), kPlain);
}

}  // namespace
}  // namespace fabricprobe
