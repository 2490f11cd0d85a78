#pragma once

#include <filesystem>
#include <string>

#include "probe/hardware/port.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

// The network interface that the port belongs to, or empty. Uses the port's GIDs, if it has them.
std::string find_netdev(SysfsFiles& files, const std::filesystem::path& device_folder, const Port& port);

// Fills in what an Ethernet port takes from its netdev: the MTU, and a bond's members and rate.
// `netdevs` stands for /sys/class/net.
void describe_ethernet(SysfsFiles& files, const std::filesystem::path& netdevs, Port& port);

}  // namespace fabricprobe
