#pragma once

#include <filesystem>
#include <string>

#include "probe/hardware/port.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

// The network interface that the port belongs to, or empty. Uses the port's GIDs, if it has them.
std::string find_netdev(SysfsFiles& files, const std::filesystem::path& device_folder, const Port& port);

// Fills in what an Ethernet port takes from its netdev: the MTU, the rate, and a bond's members.
// `netdevs` stands for /sys/class/net.
void describe_ethernet(SysfsFiles& files, const std::filesystem::path& netdevs,
                       const std::filesystem::path& device_folder, Port& port);

// The name of the card's socket behind a port, such as "p0", or empty.
std::string read_socket_name(SysfsFiles& files, const std::filesystem::path& device_folder, int port_number);

// The netdevs that carry `netdev`: itself, and those below it if it is a bond, a VLAN or a bridge.
std::vector<std::string> netdevs_below(const std::filesystem::path& netdevs, const std::string& netdev);

}  // namespace fabricprobe
