#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "probe/base/names.hpp"
#include "probe/base/result.hpp"

namespace fabricprobe {

// A GID, or an IP address in the same form: IPv4 is mapped into ::ffff:0:0/96.
using Address = std::array<uint8_t, 16>;

bool is_ipv4(const Address& address);
bool is_link_local(const Address& address);
std::optional<Address> parse_address(std::string_view text);
std::string to_string(const Address& address);

struct Subnet {
  Address base{};
  int prefix_bits = 0;  // of all 128, also for IPv4

  // The subnet around `address`.
  static Subnet of(const Address& address, int prefix_bits);
  // "10.1.0.0/16" or "fd00::/64".
  static Result<Subnet> parse(std::string_view text);
  bool contains(const Address& address) const;
  bool operator==(const Subnet&) const = default;
};
std::string to_string(const Subnet& subnet);

enum class GidType : uint8_t { infiniband, roce_v1, roce_v2 };
constexpr auto names_of(GidType) { return names("infiniband", "roce_v1", "roce_v2"); }

struct Gid {
  int index = 0;
  Address address{};
  GidType type = GidType::infiniband;
  std::string netdev;

  bool operator==(const Gid&) const = default;
};

// The operator's limits on the choice. All that are set must hold.
struct GidRule {
  std::optional<int> index;
  std::optional<Subnet> subnet;
  std::string netdev;

  bool operator==(const GidRule&) const = default;
};

// The best entry that `rule` allows: routable RoCE v2 (IPv4, then IPv6) before link-local, and that before
// RoCE v1; the lowest index among equals.
std::optional<Gid> choose_gid(std::span<const Gid> table, const GidRule& rule);

}  // namespace fabricprobe
