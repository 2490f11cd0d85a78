#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fabricprobe {

struct NetdevStatistic {
  std::string name;
  uint64_t value = 0;
};
using NetdevStatistics = std::vector<NetdevStatistic>;

// What `ethtool -I --show-fec` and `ethtool -S` print. The former's names begin with "fec/". It needs no
// privilege, and leaves out what the kernel or the driver does not give.
//
// Empty unless `netdev` has that index in this network namespace: the sysfs that named it may be another's.
// It waits for the kernel's one lock on all netdevs, and for the NIC's firmware.
NetdevStatistics read_netdev_statistics(const std::string& netdev, unsigned index);

}  // namespace fabricprobe
