#include "port.hpp"

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "records.hpp"

namespace verbs_double {

Port::Port(int node, const std::string& device)
    : node_(node),
      device_(device),
      sysfs_(node_folder(node) + "/sys/class/infiniband/" + device),
      control_(node_folder(node) + "/double/devices/" + device),
      wiring_(control_ + "/wiring") {}

ibv_port_state Port::state() const {
  return static_cast<ibv_port_state>(std::strtol(attribute("state").c_str(), nullptr, 10));
}

uint16_t Port::lid() const { return std::strtoul(attribute("lid").c_str(), nullptr, 0); }

int Port::mtu() const {
  // sysfs does not show an InfiniBand port's MTU.
  if (!ethernet()) return static_cast<int>(faults().number("mtu", 4096));
  constexpr double kRoomForHeaders = 96;
  const double frame =
      read_number(node_folder(node_) + "/sys/class/net/" + std::string(wiring_.text("netdev")) + "/mtu");
  const auto payload = static_cast<unsigned>(std::clamp(frame - kRoomForHeaders, 256.0, 4096.0));
  return static_cast<int>(std::bit_floor(payload));
}

std::optional<ibv_gid> Port::gid(int index) const {
  ibv_gid gid{};
  if (::inet_pton(AF_INET6, attribute("gids/" + std::to_string(index)).c_str(), gid.raw) != 1) return {};
  return gid;
}

std::vector<ibv_gid_entry> Port::gid_table() const {
  std::vector<ibv_gid_entry> table;
  for (int index = 0; const auto address = gid(index); ++index) {
    if (address->global.interface_id == 0) continue;
    ibv_gid_entry entry{.gid = *address, .gid_index = static_cast<uint32_t>(index), .port_num = 1};
    if (ethernet()) {
      const auto slot = std::to_string(index);
      const bool v2 = attribute("gid_attrs/types/" + slot) == "RoCE v2";
      entry.gid_type = v2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
      entry.ndev_ifindex = ::if_nametoindex(attribute("gid_attrs/ndevs/" + slot).c_str());
    }
    table.push_back(entry);
  }
  return table;
}

std::optional<uint16_t> Port::pkey(int index) const {
  const auto text = attribute("pkeys/" + std::to_string(index));
  if (text.empty()) return {};
  return std::strtoul(text.c_str(), nullptr, 0);
}

bool Port::has_address(const ibv_ah_attr& address) const {
  if (!ethernet()) return lid() == address.dlid;
  for (int index = 0; const auto own = gid(index); ++index) {
    if (std::ranges::equal(own->raw, address.grh.dgid.raw)) return true;
  }
  return false;
}

double Port::line_rate() const {
  const auto text = attribute("rate");
  const double nominal = std::strtod(text.c_str(), nullptr) * 1e9 / 8;
  // The nominal rates of the oldest InfiniBand speeds include their 8b/10b coding.
  const bool coded =
      !ethernet() && (text.ends_with("SDR)") || text.ends_with("DDR)") || text.ends_with("QDR)"));
  return coded ? nominal * 0.8 : nominal;
}

double Port::pcie_rate() const {
  const auto function = sysfs_ + (wiring_.text("parent").empty() ? "/device" : "/device/physfn");
  const double gigatransfers = read_number(function + "/current_link_speed");
  const double lanes = read_number(function + "/current_link_width");
  if (gigatransfers * lanes <= 0) return kUnlimited;
  // What line coding and packet headers leave: a Gen5 x4 link carries 111 Gb/s. Gen1 and Gen2 use 8b/10b.
  return gigatransfers * lanes * (gigatransfers < 8 ? 0.72 : 0.87) * 1e9 / 8;
}

}  // namespace verbs_double
