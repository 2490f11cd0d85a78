#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "probe/hardware/port.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

// The PCI function behind an RDMA device.
struct PciFunction {
  std::filesystem::path folder;
  std::string address;  // empty if the links do not show it
};

// Nothing for a software device, such as Soft-RoCE. Follows links, and opens no file.
std::optional<PciFunction> find_pci_function(const std::filesystem::path& device_folder);

// Fills in the PCI address, the PCIe links, the NUMA node and all about virtual functions.
void describe_pci(SysfsFiles& files, const PciFunction& function, const std::filesystem::path& devices,
                  Port& port);

// What the function's own link and the uplink of each PCIe switch above it can do, where that is known.
std::vector<PcieLink> read_capable_path(SysfsFiles& files, const std::filesystem::path& folder);

// "15b3:1021", or empty.
std::string read_pci_ids(SysfsFiles& files, const PciFunction& function);

// Whether this InfiniBand function belongs to NVSwitch Fabric Manager. It may ask the card, which is slow.
bool is_switch_management(SysfsFiles& files, const PciFunction& function);

// Whether this process can see an RDMA device of the function in that folder. `devices` is
// /sys/class/infiniband.
bool has_rdma_device(const std::filesystem::path& function, const std::filesystem::path& devices);

}  // namespace fabricprobe
