#include "exporter/config/settings/rail_map.hpp"

#include "probe/base/text.hpp"

namespace fabricprobe {

Result<void> RailMap::add(const PortId& port, const std::string& rail) {
  auto& rails = rails_by_device_[lower(port.device)];
  for (const auto& [number, other_rail] : rails) {
    const bool overlaps = number == port.number || number == kEveryPort || port.number == kEveryPort;
    if (overlaps && other_rail != rail) {
      return error("{} is on two rails, '{}' and '{}'", printable(port.device), other_rail, rail);
    }
  }
  rails.emplace(port.number, rail);
  return {};
}

std::optional<std::string> RailMap::find(const PortId& port) const {
  const auto device = rails_by_device_.find(lower(port.device));
  if (device == rails_by_device_.end()) return std::nullopt;
  for (const int number : {port.number, kEveryPort}) {
    if (const auto found = device->second.find(number); found != device->second.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace fabricprobe
