#include "probe/hardware/netdev.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "probe/base/text.hpp"
#include "probe/hardware/attributes.hpp"

namespace fabricprobe {
namespace {

// A netdev's attributes fail while it is down or being reconfigured.
std::string read_netdev(SysfsFiles& files, const std::filesystem::path& path) {
  return files.text(path, SysfsFiles::OnFailure::ignore);
}

std::string netdev_of_function(SysfsFiles& files, const std::filesystem::path& folder, int port_number) {
  const auto netdevs = list_folder(folder);
  if (netdevs.size() == 1 && port_number == 1) return printable(netdevs.front());
  for (const auto& netdev : netdevs) {
    const auto read = [&](const char* name) {
      return parse_integer(read_netdev(files, folder / netdev / name));
    };
    // Ports count from 0 here, and older drivers have the number in dev_id.
    if (std::max(read("dev_port"), read("dev_id")) == port_number - 1) return printable(netdev);
  }
  return {};
}

// As the kernel's iboe_get_mtu: the largest RDMA MTU that leaves room for the longest RoCE headers.
std::optional<int> rdma_mtu(int netdev_mtu) {
  constexpr int kHeaderBytes = 96;
  for (const int mtu : {4096, 2048, 1024, 512, 256}) {
    if (mtu + kHeaderBytes <= netdev_mtu) return mtu;
  }
  return std::nullopt;
}

constexpr int kDeepestStack = 8;  // the kernel's own limit

std::vector<std::string> lower_netdevs(const std::filesystem::path& folder) {
  constexpr std::string_view kLower = "lower_";
  std::vector<std::string> below;
  for (const auto& name : list_folder(folder)) {
    if (name.starts_with(kLower)) below.push_back(name.substr(kLower.size()));
  }
  return below;
}

// The bond that `netdev` is, or that lies under it when it is a VLAN or a macvlan.
std::optional<std::filesystem::path> find_bond(const std::filesystem::path& netdevs, std::string netdev) {
  for (int depth = 0; depth < kDeepestStack; ++depth) {
    auto folder = netdevs / netdev;
    if (is_present(folder / "bonding")) return folder;
    const auto below = lower_netdevs(folder);
    if (below.size() != 1) break;
    netdev = below.front();
  }
  return std::nullopt;
}

std::optional<Rate> speed_of(SysfsFiles& files, const std::filesystem::path& netdev) {
  const int megabits = parse_integer(read_netdev(files, netdev / "speed")).value_or(0);
  return megabits > 0 ? std::optional(Rate::megabits(megabits)) : std::nullopt;
}

// Where the NIC does not offload the bond, each member stays an RDMA device of its own.
bool has_another_rdma_device(const std::filesystem::path& member, const std::string& device) {
  const auto devices = list_folder(member / "device/infiniband");
  return !devices.empty() && !std::ranges::contains(devices, device);
}

bool carries_traffic(SysfsFiles& files, const std::filesystem::path& member) {
  auto link = read_netdev(files, member / "bonding_slave/mii_status");
  if (link.empty()) link = read_netdev(files, member / "operstate");
  // LACP holds a member in reserve when the switch does not aggregate it.
  return link == "up" && read_netdev(files, member / "bonding_slave/state") != "backup";
}

void describe_bond(SysfsFiles& files, const std::filesystem::path& bond, Port& port) {
  if (read_netdev(files, bond / "bonding/mode").starts_with("active-backup")) return;

  const auto member_names = read_netdev(files, bond / "bonding/slaves");
  std::vector<std::filesystem::path> members;
  for (const auto name : split(member_names, " ")) {
    auto member = bond.parent_path() / name;
    if (is_present(member) && !has_another_rdma_device(member, port.id.device)) {
      members.push_back(std::move(member));
    }
  }
  if (members.size() < 2) return;

  port.bond_members = static_cast<int>(members.size());
  std::erase_if(members, [&](const auto& member) { return !carries_traffic(files, member); });
  port.bond_members_up = static_cast<int>(members.size());
  if (!port.rate) return;

  // The port's own rate is that of one member, which serves for any that does not give its speed.
  Rate sum;
  for (const auto& member : members)
    sum.bytes_per_second += speed_of(files, member).value_or(*port.rate).bytes_per_second;
  port.rate = members.empty() ? std::nullopt : std::optional(sum);
}

}  // namespace

std::string find_netdev(SysfsFiles& files, const std::filesystem::path& device_folder, const Port& port) {
  if (auto parent = read_netdev(files, device_folder / "parent"); !parent.empty()) return parent;
  // The port's own netdev has the first slots, before any VLAN on it.
  const auto first_slot = device_folder / "ports" / std::to_string(port.id.number) / "gid_attrs/ndevs/0";
  if (auto netdev = read_netdev(files, first_slot); !netdev.empty()) return netdev;
  for (const Gid& gid : port.gids) {
    if (!gid.netdev.empty()) return gid.netdev;
  }
  return netdev_of_function(files, device_folder / "device/net", port.id.number);
}

std::string read_socket_name(SysfsFiles& files, const std::filesystem::path& device_folder, int port_number) {
  const auto folder = device_folder / "device/net";
  const auto netdev = netdev_of_function(files, folder, port_number);
  return netdev.empty() ? "" : read_netdev(files, folder / netdev / "phys_port_name");
}

std::vector<std::string> netdevs_below(const std::filesystem::path& netdevs, const std::string& netdev) {
  std::vector<std::string> all{netdev};
  for (size_t i = 0; i < all.size(); ++i) {
    for (auto& name : lower_netdevs(netdevs / all[i])) {
      if (!std::ranges::contains(all, name)) all.push_back(std::move(name));
    }
  }
  return all;
}

void describe_ethernet(SysfsFiles& files, const std::filesystem::path& netdevs,
                       const std::filesystem::path& device_folder, Port& port) {
  const auto own_folder = device_folder / "device/net";
  const auto own = netdev_of_function(files, own_folder, port.id.number);
  // The kernel keeps the folder while the netdev is in another namespace, and shows it empty.
  port.netdev_is_lent = is_present(own_folder) && !is_present(netdevs / (own.empty() ? "-" : own)) &&
                        (port.netdev.empty() || !is_present(netdevs / port.netdev));
  // Older kernels give every RDMA port above 40 Gb/s as 100. A bond's own speed would be the sum of all
  // members.
  if (const auto speed =
          own.empty() || port.pci_address.empty() ? std::nullopt : speed_of(files, own_folder / own);
      speed && port.status.active())
    port.rate = speed;
  if (port.netdev.empty()) return;
  port.mtu = rdma_mtu(parse_integer(read_netdev(files, netdevs / port.netdev / "mtu")).value_or(0));

  auto bond = find_bond(netdevs, port.netdev);
  // Some drivers give the first slots to a member, and only the addresses to the bond.
  if (const auto gid = choose_gid(port.gids, {}); !bond && gid && !gid->netdev.empty()) {
    bond = find_bond(netdevs, gid->netdev);
  }
  if (bond) describe_bond(files, *bond, port);
}

}  // namespace fabricprobe
