#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "probe/hardware/counters.hpp"
#include "probe/hardware/port.hpp"

namespace fabricprobe {

// Reads RDMA ports from sysfs. Every file is optional, and a bad one loses only its own value.
// Safe to call from several threads.
class Sysfs {
 public:
  // `root` stands for /sys.
  explicit Sysfs(std::filesystem::path root);

  // From folder listings alone: no file is opened.
  std::vector<PortId> port_ids();

  PortStatus status(const PortId& id);
  Port describe(const PortId& id);
  Counters counters(const Port& port);
  // Nothing if no counter that still counts shows the port's RDMA traffic.
  std::optional<Traffic> traffic(const Port& port);

  // Reads that failed on a file that exists.
  uint64_t read_errors() const;
};

}  // namespace fabricprobe
