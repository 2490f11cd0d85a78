#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "probe/hardware/port.hpp"

// What /proc and /sys know of a GPU and its users, and NVML does not.

namespace fabricprobe {

// Whether the process has the same parent as this one.
bool is_sibling_process(unsigned pid);
// True in the host's PID namespace, and so not in most containers.
bool sees_every_process();
// The file pages and kernel caches on a NUMA node, which outlast the process that caused them. 0 if unknown.
uint64_t cached_bytes_on(unsigned numa_node);
// What each link between the GPU and the CPU can do, where that is known.
std::vector<PcieLink> pcie_path_of(const std::string& bus_id);

}  // namespace fabricprobe
