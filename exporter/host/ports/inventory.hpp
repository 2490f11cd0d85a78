#pragma once

#include <map>

#include "exporter/core/node/port_set.hpp"
#include "exporter/host/ports/interfaces.hpp"
#include "exporter/host/ports/port_access.hpp"
#include "probe/hardware/inventory.hpp"

namespace fabricprobe {

// What was last read of one RDMA device.
struct DeviceFacts {
  std::string pci_address;
  std::string pci_kind;
  std::vector<FoundPort> ports;
  std::map<int, PortAccess> access;  // by port number
};

// What was last read of the host.
struct HostFacts {
  std::vector<Interface> interfaces;
  std::string default_netdev;
  std::vector<BareFunction> bare_functions;
  std::map<PortId, GpuChoice> gpus;
};

// All of it put together.
struct Inventory {
  struct Source {
    std::string name;
    const DeviceFacts& facts;
    std::optional<Problem> hang;
  };

  PortList list;
  std::vector<FoundPort> found;  // left out or not, in rail order
  std::map<PortId, std::vector<Port>> others_on_cable;
  // Whoever lets go of a device last must wait for it to close, so the scanner alone keeps them.
  std::map<PortId, std::weak_ptr<Device>> devices;
  std::vector<Interface> interfaces;

  // Reads no file.
  static Inventory of(std::span<const Source> sources, const HostFacts& host, const Sysfs& sysfs,
                      const PortsConfig& config);
  // Empty if there are ports.
  std::string why_no_ports(const std::filesystem::path& sysfs_root) const;
};

// The GPU of each port that has one: as declared, or else the nearest.
std::map<PortId, GpuChoice> choose_gpus(std::span<const FoundPort> ports, const PortsConfig& config);

}  // namespace fabricprobe
