#pragma once

#include <set>
#include <span>

#include "exporter/neighbor_reader/infiniband.hpp"

namespace fabricprobe {

// Reads the uplinks of the leaves that the exporter asks for. Every other leaf is read once, since a node
// that takes over could not tell a dead uplink from an empty port.
class UplinkReader {
 public:
  UplinkReader(ManagementPorts& ports, Duration interval) : ports_(ports), interval_(interval) {}

  // `before` may have those of other ports too.
  std::vector<SeenUplink> look(const PortId& port, const SwitchPort& leaf, bool wanted,
                               std::span<const SeenUplink> before, Time now);

 private:
  // Says whether the leaf answered.
  bool read(const PortId& port, std::vector<SeenUplink>& uplinks, Time now);
  std::optional<SeenUplink> read_far_end(Management& management, const SwitchPort& near, int number,
                                         Time now);

  ManagementPorts& ports_;
  Duration interval_;
  std::set<std::string> read_once_;          // by the leaf's GUID
  std::map<std::string, Backoff> backoffs_;  // by that, or by that and a port for what lies behind it
};

}  // namespace fabricprobe
