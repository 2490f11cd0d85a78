#include "probe/hardware/gpu_affinity.hpp"

#include <hwloc.h>

#include <memory>
#include <utility>

#include "probe/base/text.hpp"
#include "probe/base/units.hpp"

namespace fabricprobe {
namespace {

using OwnedTopology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// From its root element on: without its libxml2 plugin, hwloc stops at a comment above that.
Result<std::string> read_topology_xml(const std::filesystem::path& xml) {
  return read_text_file(xml, 16 * kMiB).transform([](const std::string& text) {
    return text.substr(std::min(text.rfind("<topology"), text.size()));
  });
}

Result<OwnedTopology> load_pci_topology(const std::filesystem::path& xml) {
  const auto text = xml.empty() ? std::string() : read_topology_xml(xml);
  if (!text) return pass_on(text);
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return error("hwloc cannot start");
  OwnedTopology topology(raw, hwloc_topology_destroy);
  hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_flags(raw,
                           HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  // These would open the GPUs, and keep them open in this process.
  for (const char* plugin : {"cuda", "nvml", "opencl", "gl", "levelzero", "rsmi"}) {
    hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, plugin);
  }
  if ((!xml.empty() &&
       hwloc_topology_set_xmlbuffer(raw, text->c_str(), static_cast<int>(text->size() + 1)) != 0) ||
      hwloc_topology_load(raw) != 0) {
    return error("hwloc cannot read {}", xml.empty() ? "this machine's topology" : xml.string());
  }
  return topology;
}

std::string bus_id_of(hwloc_obj_t device) {
  const auto& pci = device->attr->pcidev;
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
}

std::vector<hwloc_obj_t> find_gpus(hwloc_topology_t topology) {
  constexpr unsigned kNvidia = 0x10de;
  constexpr unsigned kDisplayClass = 0x03;  // not its NVSwitches, which are bridges
  std::vector<hwloc_obj_t> gpus;
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(topology, device)) != nullptr;) {
    if (device->attr->pcidev.vendor_id == kNvidia &&
        std::cmp_equal(device->attr->pcidev.class_id >> 8, kDisplayClass))
      gpus.push_back(device);
  }
  std::ranges::sort(gpus, {}, bus_id_of);
  return gpus;
}

std::vector<Nic> find_nics(hwloc_topology_t topology) {
  std::vector<Nic> nics;
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_osdev(topology, device)) != nullptr;) {
    if (device->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS &&
        device->parent->type == HWLOC_OBJ_PCI_DEVICE) {
      nics.push_back({device->name, bus_id_of(device->parent)});
    }
  }
  return nics;
}

// The kind of the two devices' lowest common ancestor, and then how many steps above the NIC that is.
using Separation = std::pair<GpuDistance, int>;

Separation separation(hwloc_topology_t topology, hwloc_obj_t nic, hwloc_obj_t gpu) {
  const auto is_above_gpu = [gpu](hwloc_obj_t object) {
    auto* above = gpu;
    while (above != nullptr && above != object) above = above->parent;
    return above != nullptr;
  };
  int steps = 0;
  auto* common = nic;
  for (; !is_above_gpu(common); ++steps) common = common->parent;
  if (common->type == HWLOC_OBJ_BRIDGE) {
    const bool is_root = common->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST;
    return {is_root ? GpuDistance::host_bridge : GpuDistance::pcie_switch, steps};
  }
  const bool one_node = hwloc_bitmap_weight(hwloc_get_non_io_ancestor_obj(topology, common)->nodeset) == 1;
  return {one_node ? GpuDistance::numa_node : GpuDistance::system, steps};
}

}  // namespace

Result<GpuPairing> pair_with_gpus(std::optional<std::vector<Nic>> nics, const std::filesystem::path& xml) {
  const auto topology = load_pci_topology(xml);
  if (!topology) return pass_on(topology);
  const auto gpus = find_gpus(topology->get());

  struct Wish {
    const Nic* nic;
    std::vector<Separation> separations;  // from each GPU
  };
  std::vector<Wish> wishes;
  if (!nics) nics = find_nics(topology->get());
  for (const auto& nic : *nics) {
    auto* device = hwloc_get_pcidev_by_busidstring(topology->get(), nic.pci_address.c_str());
    if (device == nullptr || gpus.empty()) continue;
    auto& wish = wishes.emplace_back(Wish{&nic});
    for (auto* gpu : gpus) wish.separations.push_back(separation(topology->get(), device, gpu));
  }
  // NICs that have a GPU close by choose first, so that far ones do not push them off it.
  std::ranges::sort(wishes, {}, [](const Wish& wish) {
    return std::tuple(std::ranges::min(wish.separations).first, wish.nic->pci_address);
  });

  GpuPairing pairing;
  std::vector<int> load(gpus.size());
  for (const auto& [nic, separations] : wishes) {
    size_t best = 0;
    for (size_t i = 1; i < gpus.size(); ++i) {
      if (std::pair(separations[i], load[i]) < std::pair(separations[best], load[best])) best = i;
    }
    load[best] +=
        pairing.try_emplace(nic->device, GpuChoice{bus_id_of(gpus[best]), separations[best].first}).second;
  }
  return pairing;
}

}  // namespace fabricprobe
