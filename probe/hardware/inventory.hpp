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
  Port port;  // only `id` is filled in for an excluded one, since its files are never opened
  std::optional<LeftOut> left_out;

  bool operator==(const FoundPort&) const = default;
};

// Every RDMA port of this node, in rail order: by PCI address, or for devices without one by IP address,
// then by name and port number.
std::vector<FoundPort> find_ports(Sysfs& sysfs, const Selector& select);

}  // namespace fabricprobe
