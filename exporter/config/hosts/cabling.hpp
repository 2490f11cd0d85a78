#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "exporter/config/hosts/members.hpp"
#include "exporter/config/hosts/switch_addresses.hpp"

namespace fabricprobe {

// One row of the cabling file.
struct PlannedCable {
  std::string node;
  std::string device;  // in lower case: an RDMA device, a netdev or a PCI address, perhaps with ":PORT"
  SwitchPort end;

  bool operator==(const PlannedCable&) const = default;
};

struct CablingFile {
  std::vector<PlannedCable> cables;
  SwitchAddresses addresses;
};

// Errors read "FILE:LINE: cause".
Result<CablingFile> parse_cabling(std::string_view text, std::string_view source);
Result<CablingFile> read_cabling(const std::filesystem::path& path);

// What one node keeps of the file.
struct CablingPlan {
  std::vector<PlannedCable> own;
  // For each device of `own`: the switch_number() of that device on each member, or 0.
  std::map<std::string, std::vector<uint32_t>> leaves;

  // Where the members are addresses, a topology that lists names places none of them. Each node then finds
  // its own leaf there and tells its peers. By rail, with "" for all others.
  std::map<std::string, uint32_t> leaves_to_tell;

  std::shared_ptr<const SwitchAddresses> addresses = std::make_shared<SwitchAddresses>();

  static CablingPlan of(const CablingFile& file, const Members& members, std::string_view node);
};

}  // namespace fabricprobe
