#pragma once

#include <filesystem>
#include <span>

#include "probe/hardware/ethtool.hpp"
#include "probe/hardware/physical_counters.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

// Blocks. `netdevs` stands for /sys/class/net, and `netdev` may be empty.
PhysicalCounters read_physical_counters(SysfsFiles& files, const std::filesystem::path& device_folder,
                                        const std::filesystem::path& netdevs, const std::string& netdev);

// From the statistics of each netdev that has one of a port's cables: one, or the members of a bond.
PhysicalCounters physical_counters_in(std::span<const NetdevStatistics> cables);

}  // namespace fabricprobe
