#pragma once

#include <optional>
#include <vector>

#include "probe/hardware/port.hpp"
#include "probe/hardware/selector.hpp"
#include "probe/hardware/sysfs.hpp"

namespace fabricprobe {

// Why a port is not part of the fabric that is watched.
enum class LeftOut : uint8_t { excluded, virtual_function, front_end, management };
constexpr auto names_of(LeftOut) { return names("excluded", "virtual_function", "front_end", "management"); }

struct FoundPort {
  Port port;  // of an excluded one, only what Sysfs::locate gives
  std::optional<LeftOut> left_out;
  std::string
      parent;  // of a virtual function: the PCI address of its physical one, if that is among the ports

  bool operator==(const FoundPort&) const = default;
};

// The ports of one device. It reads no other device's files.
std::vector<FoundPort> examine_device(Sysfs& sysfs, const std::string& device, const Selector& select);

// Leaves out the front end among all the ports of a node, and puts them in rail order: by PCI address, or for
// devices without one by IP address, then by name and port number. It reads no file.
void arrange_ports(std::vector<FoundPort>& ports, const Sysfs& sysfs, const Selector& select);

// The other functions whose traffic takes the cable of `port`.
std::vector<Port> others_on_cable(const FoundPort& port, std::span<const FoundPort> ports);

// The order of PCI addresses. The length counts because a domain can have more than four digits.
inline auto pci_order(const std::string& address) {
  return std::pair(address.size(), std::string_view(address));
}

}  // namespace fabricprobe
