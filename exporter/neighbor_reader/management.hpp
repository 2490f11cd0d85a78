#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "exporter/config/neighbors/neighbors_file.hpp"
#include "probe/hardware/port.hpp"

struct ibmad_port;

namespace fabricprobe {

// What a switch is called, from its node description. One that nobody has named goes by its GUID.
std::string switch_name(std::string_view description, const std::string& guid);

// This node's InfiniBand ports whose links are up.
std::vector<PortId> linked_infiniband_ports();

// Every management packet that this program sends, all of them Get requests. Each gives nothing if no answer
// comes.
class Management {
 public:
  // The ports by which a directed route leaves each switch. An empty one ends at this port's own leaf.
  using Path = std::vector<uint8_t>;

  struct Node {
    bool is_switch = false;
    SwitchPort entry;  // where the route came in
    int ports = 0;
    uint32_t model = 0;
  };
  struct Link {
    bool disabled = false;  // by an operator
    int lanes = 0;          // 0 while it is down
    double lane_gigabits = 0;
    int lid = 0;  // of a switch, in its port 0
  };

  static Result<Management> open(const PortId& port);

  std::optional<Node> node(const Path& path);
  std::optional<Link> link(const Path& path, int port);
  void read_errors(int lid, int port, SeenUplink::End& end);

 private:
  std::shared_ptr<ibmad_port> agent_;
  uint8_t own_port_ = 1;
};

// Keeps each port's umad device open while its link is up.
class ManagementPorts {
 public:
  Result<Management> of(const PortId& port) {
    auto& management = open_.try_emplace(port, error("")).first->second;
    if (!management) management = Management::open(port);
    return management;
  }
  void close(const PortId& port) { open_.erase(port); }
  void keep_only(const std::vector<PortId>& ports) {
    std::erase_if(open_, [&](const auto& port) { return !std::ranges::contains(ports, port.first); });
  }

 private:
  std::map<PortId, Result<Management>> open_;
};

}  // namespace fabricprobe
