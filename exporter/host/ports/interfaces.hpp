#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probe/hardware/gid.hpp"

// This host's IP networking. The calls block.

namespace fabricprobe {

struct Interface {
  std::string name;
  Address address{};
  int prefix_bits = 0;
  bool loopback = false;

  bool operator==(const Interface&) const = default;
};

// One entry for each address of each interface that is up.
std::vector<Interface> list_interfaces();
// Their addresses in standard form, without loopback.
std::vector<std::string> host_addresses();
// The address that the kernel would send from, or nothing without a route. Sends no packet.
std::optional<Address> source_address_for(const Address& destination);
// The interface that the best default route leaves by, IPv4's before IPv6's. Empty if there is none.
std::string default_route_netdev();

Result<std::vector<Address>> resolve(const std::string& host);
std::string host_name();
// "::", which takes IPv4 too, or "0.0.0.0" on a host without IPv6.
std::string every_address();

}  // namespace fabricprobe
