#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probe/base/names.hpp"
#include "probe/base/result.hpp"

namespace fabricprobe {

// What lies between a NIC and a GPU, the nearest first. `declared` is the operator's word.
enum class GpuDistance : uint8_t { pcie_switch, host_bridge, numa_node, system, declared };
constexpr auto names_of(GpuDistance) {
  return names("pcie_switch", "host_bridge", "numa_node", "system", "declared");
}

struct GpuChoice {
  std::string gpu;  // a PCI bus id, or "GPU3" as nvidia-smi counts; never CUDA's ordinal
  GpuDistance distance = GpuDistance::declared;

  bool operator==(const GpuChoice&) const = default;
};

// RDMA device names, and what each is paired with.
using GpuPairing = std::map<std::string, GpuChoice>;

struct Nic {
  std::string device;
  std::string pci_address;
};

// Gives each NIC its nearest NVIDIA GPU, and spreads NICs over GPUs that are equally near. It reads this
// machine, or else an hwloc XML file; without `nics`, it takes all that the topology has.
Result<GpuPairing> pair_with_gpus(std::optional<std::vector<Nic>> nics,
                                  const std::filesystem::path& xml = {});

// "GPU3", "3" or a bus id, in the form that GpuChoice has.
Result<std::string> parse_gpu(std::string_view text);
// Two lines, in either order: devices, and the GPU of each.
Result<GpuPairing> parse_affinity(std::string_view text, std::string_view source);

}  // namespace fabricprobe
