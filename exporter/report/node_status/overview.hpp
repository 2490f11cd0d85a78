#pragma once

#include "exporter/core/node/node.hpp"
#include "exporter/host/state/state_files.hpp"

namespace fabricprobe {

std::string_view version();
// What --version prints.
std::string version_line();

// Everything that the metrics, the API and the status page tell. All of it is in memory.
struct Overview {
  const Node& node;
  Now now;
  std::string why_no_ports;
  std::optional<Pause> pause;
  std::string reload_error;
  std::optional<Duration> clock_offset;  // this node's clock less its peers'
  bool list_differs = false;
  uint64_t sysfs_errors = 0;
  std::optional<Time> last_scan;
  uint16_t web_port = 0;
  bool left_in_service = false;  // by the Slurm scripts, though it has a fault

  const std::string& rail_of(const PortId& id) const {
    return std::ranges::find(node.ports(), id, &LocalPort::id)->view.rail;
  }
  // Why a port takes no timed transfer just now, if it takes none.
  std::optional<Problem> why_not_probed(const LocalPort& port) const;
  std::optional<Problem> why_gpu_not_probed(const LocalPort& port) const;
};

// As in a URL.
inline std::string with_port(const std::string& host, uint16_t port) {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

inline std::string_view operation_name(const std::optional<TransferKind>& kind) {
  return kind ? name_of(kind->operation) : "light";
}
inline std::string_view memory_name(const std::optional<TransferKind>& kind) {
  return name_of(kind ? kind->memory : Memory::host);
}

}  // namespace fabricprobe
