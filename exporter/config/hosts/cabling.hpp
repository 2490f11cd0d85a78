#pragma once

#include <filesystem>
#include <map>
#include <span>

#include "exporter/config/hosts/members.hpp"
#include "probe/hardware/switch_port.hpp"

namespace fabricprobe {

// One row of the cabling file.
struct PlannedCable {
  std::string node;
  std::string device;  // in lower case: an RDMA device, a netdev or a PCI address, perhaps with ":PORT"
  SwitchPort end;

  bool operator==(const PlannedCable&) const = default;
};

// Errors read "FILE:LINE: cause".
Result<std::vector<PlannedCable>> parse_cabling(std::string_view text, std::string_view source);
Result<std::vector<PlannedCable>> read_cabling(const std::filesystem::path& path);

// What one node keeps of the file.
struct CablingPlan {
  std::vector<PlannedCable> own;
  // For each device of `own`: the switch_number() of that device on each member, or 0.
  std::map<std::string, std::vector<uint32_t>> leaves;

  static CablingPlan of(std::span<const PlannedCable> cables, const Members& members, std::string_view node);
};

}  // namespace fabricprobe
