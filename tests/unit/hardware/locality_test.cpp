#include "probe/hardware/locality.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>
#include <vector>

namespace fabricprobe {
namespace {

TEST(Locality, NodeThatDoesNotExistIsRefused) {
  std::vector<std::byte> memory(4096);
  for (const int node : {-1, 100'000}) {
    EXPECT_FALSE(bind_thread_to_numa_node(node));
    EXPECT_FALSE(bind_memory_to_numa_node(memory, node));
  }
}

TEST(Locality, ThreadRunsOnTheNodeItWasBoundTo) {
  unsigned node = 0;
  ASSERT_EQ(::getcpu(nullptr, &node), 0);
  bool bound = false;
  unsigned node_after = node + 1;
  std::thread([&] {
    bound = bind_thread_to_numa_node(static_cast<int>(node));
    ::getcpu(nullptr, &node_after);
  }).join();
  if (!bound) GTEST_SKIP() << "this machine does not let threads choose their processors";
  EXPECT_EQ(node_after, node);
}

}  // namespace
}  // namespace fabricprobe
