// One RDMA device of any node in the fleet, with its single port. Each question is put to its sysfs tree
// anew.
#pragma once

#include <infiniband/verbs.h>

#include <optional>
#include <string>
#include <vector>

#include "files.hpp"

namespace verbs_double {

class Port {
 public:
  Port(int node, const std::string& device);

  int node() const { return node_; }
  const std::string& device() const { return device_; }
  // What sysfs does not tell, as tree.bash wrote it.
  const Settings& wiring() const { return wiring_; }
  // The place of its `device`, `cable` or `card` in the node's record.
  size_t position(std::string_view part) const { return static_cast<size_t>(wiring_.number(part)); }
  // As faults.bash wrote them.
  Settings faults() const { return Settings(control_ + "/faults"); }

  bool present() const { return exists(sysfs_); }
  bool ethernet() const { return wiring_.text("layer") == "Ethernet"; }
  ibv_port_state state() const;
  uint16_t lid() const;
  int mtu() const;
  std::optional<ibv_gid> gid(int index) const;
  std::vector<ibv_gid_entry> gid_table() const;
  std::optional<uint16_t> pkey(int index) const;
  bool has_address(const ibv_ah_attr& address) const;

  // In bytes per second, headers included.
  double line_rate() const;
  // In bytes of payload per second.
  double pcie_rate() const;

 private:
  std::string attribute(const std::string& name) const { return read_text(sysfs_ + "/ports/1/" + name); }

  int node_;
  std::string device_;
  std::string sysfs_;
  std::string control_;
  Settings wiring_;
};

}  // namespace verbs_double
