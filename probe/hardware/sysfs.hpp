#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "probe/hardware/counters.hpp"
#include "probe/hardware/port.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

class CounterFiles;

// What tells a device of the fabric from the others.
struct DeviceRole {
  std::string physical_function;  // its PCI address, if this is a virtual function
  bool zero_guid = false;
  bool management = false;  // NVSwitch Fabric Manager's way to the NVLink switches
};

// What `describe` saw of a port so far. A port that fails keeps its place in the fabric by this.
struct PortHistory {
  std::optional<Rate> highest_rate;
  std::optional<Address> last_ip_address;
};

// Reads RDMA ports from sysfs. Every file is optional, and a bad one loses only its own value.
// Safe to call from several threads.
class Sysfs {
 public:
  // `root` stands for /sys.
  explicit Sysfs(std::filesystem::path root);

  // From folder listings alone: no file is opened.
  std::vector<PortId> port_ids();
  // Whether `ids`, from port_ids(), still has just the devices that are there. Takes one listing.
  bool same_devices(std::span<const PortId> ids) const;

  PortStatus status(const PortId& id);
  // Reads less, since each read can be a firmware command: the link of an active port is as it was.
  PortStatus status_since(const PortId& id, const PortStatus& before);
  Port describe(const PortId& id);
  Counters counters(const Port& port);
  // Nothing if no counter that still counts shows the port's RDMA traffic.
  std::optional<Traffic> traffic(const Port& port);

  // Reads that failed on a file that exists.
  uint64_t read_errors() const;

  // `describe` without the GID and pkey tables, which are hundreds of files.
  Port outline(const PortId& id);
  DeviceRole role(const PortId& id);
  PortHistory history(const PortId& id) const;
  // Of all RDMA devices, from links alone: no file is opened.
  std::set<std::string> pci_addresses() const;

 private:
  std::filesystem::path device_folder(const PortId& id) const;
  std::filesystem::path port_folder(const PortId& id) const;
  std::string state_text(const PortId& id, const char* file);
  Port read_port(const PortId& id, bool with_tables);
  bool is_management(const PortId& id);
  std::shared_ptr<const CounterFiles> counter_files(const Port& port);

  const std::filesystem::path root_;
  const std::filesystem::path devices_ = root_ / "class/infiniband";
  const std::filesystem::path netdevs_ = root_ / "class/net";
  SysfsFiles files_;

  mutable std::mutex mutex_;  // for the maps below. Never held during a read, which can block on firmware
  std::map<std::string, std::string> folder_names_;   // of the devices whose own name is not printable
  std::map<std::filesystem::path, bool> management_;  // by PCI function
  std::map<PortId, std::shared_ptr<const CounterFiles>> counter_files_;
  std::map<PortId, PortHistory> history_;
};

}  // namespace fabricprobe
