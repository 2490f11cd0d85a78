#pragma once

#include <cstddef>
#include <span>

namespace fabricprobe {

// Both are best effort, and say whether it worked: a cpuset or a container may forbid the node.
bool bind_thread_to_numa_node(int node);
// Call before the pages are first touched.
bool bind_memory_to_numa_node(std::span<std::byte> memory, int node);

}  // namespace fabricprobe
