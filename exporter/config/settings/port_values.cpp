#include "exporter/config/settings/port_values.hpp"

#include <net/if.h>

#include <algorithm>
#include <bit>

namespace fabricprobe {
namespace {

constexpr size_t kMaxRailNameLength = 32;
constexpr size_t kMaxDeviceNameLength = 63;  // the kernel's IB_DEVICE_NAME_MAX, less the terminator
constexpr int kPkeyMask = 0x7fff;            // the top bit tells full from limited members

bool is_plain_name(std::string_view name, size_t longest) {
  return !name.empty() && name.size() <= longest &&
         lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") == std::string::npos;
}

PortId read_rail_member(const Setting& setting, std::string_view word) {
  const auto colon = word.find(':');
  const auto device = word.substr(0, colon);
  const bool has_port = colon != std::string_view::npos;
  const int port = has_port ? parse_number<uint8_t>(word.substr(colon + 1)).value_or(0) : RailMap::kEveryPort;
  if (!is_plain_name(device, kMaxDeviceNameLength) || (has_port && port == 0)) {
    setting.fail(
        fmt::format("'{}' is not an exact device name like mlx5_0 or mlx5_0:1", printable(word, 80)));
  }
  return {std::string(device), port};
}

}  // namespace

int read_rdma_mtu(const Setting& setting) {
  const auto mtu = parse_number<unsigned>(setting.text()).value_or(0);
  if (mtu >= 256 && mtu <= 4096 && std::has_single_bit(mtu)) return static_cast<int>(mtu);
  const auto cause =
      fmt::format("'{}' is not an RDMA MTU: 256, 512, 1024, 2048 or 4096", printable(setting.text(), 80));
  if (mtu < 1280) setting.fail(cause);
  // IPoIB takes its 4-byte header from the RDMA MTU, whereas RoCE adds its headers to it.
  constexpr unsigned kIpoibHeader = 4;
  constexpr unsigned kRoceHeaders = 96;
  const auto meant = std::has_single_bit(mtu + kIpoibHeader) ? mtu + kIpoibHeader : mtu - kRoceHeaders;
  setting.fail(fmt::format("{}; it looks like the MTU of a network interface, which gives an RDMA MTU of {}",
                           cause, std::min(std::bit_floor(meant), 4096U)));
}

uint16_t read_pkey(const Setting& setting) {
  const int pkey = setting.integer(0, 0xffff) & kPkeyMask;
  if (pkey == 0) setting.fail("0 is not a partition; give the pkey's value, like 0x7fff, not its index");
  return static_cast<uint16_t>(pkey);
}

std::string read_netdev(const Setting& setting) {
  const auto& name = setting.text();
  if (name.size() >= IF_NAMESIZE || name != printable(name) ||
      name.find_first_of(" ,/") != std::string::npos) {
    setting.fail(fmt::format("'{}' is not the name of one network interface", printable(name, 80)));
  }
  return name;
}

std::string read_rail_name(const Setting& setting, std::string_view name) {
  if (!is_plain_name(name, kMaxRailNameLength)) {
    setting.fail(fmt::format("'{}' is not a rail name: 1 to {} letters, digits, '_', '.' or '-'",
                             printable(name, 80), kMaxRailNameLength));
  }
  return lower(name);
}

RailMap read_rail_map(const Setting& setting) {
  RailMap rails;
  for (const auto& entry : setting.entries()) {
    const auto rail = read_rail_name(entry, entry.yaml().key);
    const auto items = entry.one_or_more();
    if (items.empty()) entry.fail("the rail has no device");
    for (const auto& item : items) {
      for (const auto word : item.words()) item.require(rails.add(read_rail_member(item, word), rail));
    }
  }
  return rails;
}

}  // namespace fabricprobe
