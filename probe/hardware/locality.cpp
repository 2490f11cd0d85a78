#include "probe/hardware/locality.hpp"

#include <hwloc.h>

namespace fabricprobe {
namespace {

// Only processors and NUMA nodes, which hwloc always keeps. Null if the machine cannot be read.
hwloc_topology_t load_numa_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return nullptr;
  hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  // Stay on the processors that the operator gave this process, also during discovery, which would
  // otherwise run on each of a job's processors in turn.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                         HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                         HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology) == 0) return topology;
  hwloc_topology_destroy(topology);
  return nullptr;
}

// Never destroyed, since a worker thread may still use it while the process exits.
hwloc_topology_t numa_topology() {
  static auto* const topology = load_numa_topology();
  return topology;
}

hwloc_obj_t find_numa_node(int node) {
  if (node < 0 || numa_topology() == nullptr) return nullptr;
  return hwloc_get_numanode_obj_by_os_index(numa_topology(), node);
}

}  // namespace

bool bind_thread_to_numa_node(int node) {
  const auto* found = find_numa_node(node);
  return found != nullptr && hwloc_set_cpubind(numa_topology(), found->cpuset, HWLOC_CPUBIND_THREAD) == 0;
}

bool bind_memory_to_numa_node(std::span<std::byte> memory, int node) {
  const auto* found = find_numa_node(node);
  // Without HWLOC_MEMBIND_STRICT this is a preference: a node that a job has filled causes no OOM kill.
  return found != nullptr &&
         hwloc_set_area_membind(numa_topology(), memory.data(), memory.size(), found->nodeset,
                                HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_BYNODESET) == 0;
}

}  // namespace fabricprobe
