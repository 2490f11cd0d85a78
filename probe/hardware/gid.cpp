#include "probe/hardware/gid.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <utility>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr int kAddressBits = 128;
constexpr int kIpv4Bits = 32;
constexpr Address kIpv4Prefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr size_t kIpv4Offset = 12;

bool allows(const GidRule& rule, const Gid& gid) {
  return (!rule.index || *rule.index == gid.index) && (!rule.subnet || rule.subnet->contains(gid.address)) &&
         (rule.netdev.empty() || rule.netdev == gid.netdev);
}

// Lower is better.
int preference(const Gid& gid) {
  if (gid.type != GidType::roce_v2) return 3;
  if (is_link_local(gid.address)) return 2;
  return is_ipv4(gid.address) ? 0 : 1;
}

}  // namespace

bool is_ipv4(const Address& address) {
  return std::equal(address.begin(), address.begin() + kIpv4Offset, kIpv4Prefix.begin());
}

bool is_link_local(const Address& address) {
  if (is_ipv4(address)) return address[kIpv4Offset] == 169 && address[kIpv4Offset + 1] == 254;
  return address[0] == 0xfe && (address[1] & 0xc0) == 0x80;
}

std::optional<Address> parse_address(std::string_view text) {
  const std::string terminated = printable(text);
  Address address = kIpv4Prefix;
  if (::inet_pton(AF_INET, terminated.c_str(), &address[kIpv4Offset]) == 1) return address;
  if (::inet_pton(AF_INET6, terminated.c_str(), address.data()) == 1) return address;
  return std::nullopt;
}

std::string to_string(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4(address) ? ::inet_ntop(AF_INET, &address[kIpv4Offset], text.data(), text.size())
                          : ::inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

Subnet Subnet::of(const Address& address, int prefix_bits) {
  Subnet subnet{.base = address, .prefix_bits = std::clamp(prefix_bits, 0, kAddressBits)};
  int bits_left = subnet.prefix_bits;
  for (uint8_t& byte : subnet.base) {
    byte &= 0xff00 >> std::clamp(bits_left, 0, 8);
    bits_left -= 8;
  }
  return subnet;
}

Result<Subnet> Subnet::parse(std::string_view text) {
  text = trim(text);
  const auto slash = text.find('/');
  const auto address = parse_address(text.substr(0, slash));
  if (!address || slash == std::string_view::npos) {
    return error("'{}' is not a subnet; write it like 10.1.0.0/16 or fd00::/64", printable(text));
  }
  const int width = text.contains(':') ? kAddressBits : kIpv4Bits;
  const auto bits = parse_number<int>(text.substr(slash + 1));
  if (!bits || *bits < 0 || *bits > width) {
    return error("the prefix length of subnet '{}' must be a number from 0 to {}", printable(text), width);
  }
  return of(*address, kAddressBits - width + *bits);
}

bool Subnet::contains(const Address& address) const {
  return of(address, prefix_bits) == of(base, prefix_bits);
}

std::string to_string(const Subnet& subnet) {
  const int mapping_bits = is_ipv4(subnet.base) ? kAddressBits - kIpv4Bits : 0;
  return fmt::format("{}/{}", to_string(subnet.base), subnet.prefix_bits - mapping_bits);
}

std::optional<Gid> choose_gid(std::span<const Gid> table, const GidRule& rule) {
  const auto rank = [](const Gid& gid) { return std::pair(preference(gid), gid.index); };
  std::optional<Gid> best;
  for (const Gid& gid : table) {
    if (allows(rule, gid) && (!best || rank(gid) < rank(*best))) best = gid;
  }
  return best;
}

}  // namespace fabricprobe
