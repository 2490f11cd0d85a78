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
#include "probe/hardware/physical_counters.hpp"
#include "probe/hardware/port.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

class CounterFiles;

// What tells a device of the fabric from the others.
struct DeviceRole {
  bool zero_guid = false;
  bool management = false;  // NVSwitch Fabric Manager's way to the NVLink switches
};

// What `describe` saw of a port so far. A port that fails keeps its place in the fabric by this.
struct PortHistory {
  std::optional<Rate> highest_rate;  // of one member, for a bond
  bool carries_default_route = false;
  std::optional<Address> last_ip_address;
};

// A network function without an RDMA device: a plain NIC, one that is lent, or one whose driver failed.
struct BareFunction {
  std::string pci_address;
  std::string kind;    // see Sysfs::pci_kind
  std::string driver;  // empty if none is bound
  bool has_netdev = false;
  bool virtual_function = false;

  bool operator==(const BareFunction&) const = default;
};

// Reads RDMA ports from sysfs. Every file is optional, and a bad one loses only its own value.
// Safe to call from several threads.
class Sysfs {
 public:
  // `root` stands for /sys.
  explicit Sysfs(std::filesystem::path root);

  // From folder listings and links alone: no file is opened.
  std::vector<std::string> devices();
  std::vector<PortId> ports_of(const std::string& device) const;
  std::string pci_address(const std::string& device) const;
  // Of a virtual function: the PCI address of its physical one, if that is an RDMA device here.
  std::string visible_parent(const PortId& id) const;

  // The network functions on the PCI bus that have no RDMA device here.
  std::vector<BareFunction> bare_functions();

  // Those that the default route leaves by.
  void set_default_netdev(const std::string& netdev);

  PortStatus status(const PortId& id);
  // Reads less, since each read can be a firmware command: the link of an active port is as it was.
  PortStatus status_since(const PortId& id, const PortStatus& before);
  Port describe(const PortId& id);
  Counters counters(const Port& port);
  // This also asks the driver of the port's netdev, which is slow.
  PhysicalCounters physical_counters(const Port& port);
  // Nothing if no counter that still counts shows the port's RDMA traffic.
  std::optional<Traffic> traffic(const Port& port);
  // The same, summed with the `others` on its cable.
  std::optional<Traffic> cable_traffic(const Port& port, std::span<const Port> others);

  // Reads that failed on a file that exists.
  uint64_t read_errors() const;

  // `describe` without the GID and pkey tables, which are hundreds of files.
  Port outline(const PortId& id);
  // Only the PCI address and the cable, for which the NIC is not asked.
  Port locate(const PortId& id);
  DeviceRole role(const PortId& id);
  // Vendor, device and class, which are equal for like functions.
  std::string pci_kind(const std::string& address);
  PortHistory history(const PortId& id) const;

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
  const std::filesystem::path functions_ = root_ / "bus/pci/devices";
  SysfsFiles files_;

  mutable std::mutex mutex_;  // for the maps below. Never held during a read, which can block on firmware
  std::map<std::string, std::string> folder_names_;   // of the devices whose own name is not printable
  std::map<std::filesystem::path, bool> management_;  // by PCI function
  std::map<PortId, std::shared_ptr<const CounterFiles>> counter_files_;
  std::map<PortId, PortHistory> history_;
  std::map<std::string, std::string> pci_kinds_;  // by address
  std::vector<std::string> default_netdevs_;
};

}  // namespace fabricprobe
