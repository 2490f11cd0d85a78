#pragma once

#include <map>
#include <memory>

#include "exporter/local/interfaces.hpp"
#include "exporter/node/local_port.hpp"
#include "probe/hardware/inventory.hpp"

namespace fabricprobe {

class Device;

struct Inventory {
  std::vector<PortReport> selected;
  std::vector<PortId> left_out;
  std::map<PortId, std::shared_ptr<Device>> devices;

  // Empty if there are ports.
  std::string why_no_ports(const std::filesystem::path& sysfs_root) const;
  bool operator==(const Inventory&) const = default;
};

// The GPU of each port that has one: as declared, or else the nearest.
std::map<PortId, GpuChoice> choose_gpus(std::span<const FoundPort> ports, const PortsConfig& config);

struct PortSample {
  PortId id;
  Time at;
  std::optional<Traffic> traffic;
  std::optional<Counters> counters;
};

// Keeps track of this node's ports through sysfs, and holds their verbs devices open. Calls block, and come
// from one thread at a time.
class Scanner {
 public:
  // Each level costs some ten times the one before.
  enum class Depth : uint8_t { state, details, tables };

  struct Scan {
    std::optional<Inventory> inventory;  // if it has changed
    std::vector<PortSample> samples;
    bool look_deeper = false;  // a state has changed, and the rest is yet to be read
  };

  explicit Scanner(std::shared_ptr<Sysfs> sysfs) : sysfs_(std::move(sysfs)) {}

  // `broken` devices are opened anew.
  Scan scan(const PortsConfig& config, Depth depth, std::span<const PortId> broken = {});

 private:
  bool update_states();
  bool details_changed();
  void find(const PortsConfig& config);
  Inventory take_inventory(const PortsConfig& config);
  Attempt<std::shared_ptr<Device>> device_for(const Port& port, const PortSettings& settings) const;

  std::shared_ptr<Sysfs> sysfs_;
  std::vector<PortId> ids_;
  std::vector<FoundPort> found_;
  std::vector<Port> outlines_;
  std::map<PortId, GpuChoice> gpus_;
  std::optional<Inventory> inventory_;
};

}  // namespace fabricprobe
