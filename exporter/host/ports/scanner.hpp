#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <set>

#include "exporter/host/ports/device_calls.hpp"
#include "exporter/host/ports/inventory.hpp"

namespace fabricprobe {

struct PortSample {
  PortId id;
  Time at;
  std::optional<Traffic> traffic;
  std::optional<Counters> counters;

  // Blocks.
  static PortSample take(Sysfs& sysfs, const Port& port, std::span<const Port> others_on_cable,
                         bool with_counters);
};

struct PhysicalSample {
  PortId id;
  PhysicalCounters counters;
  Time at;
};

// Keeps track of this node's ports through sysfs, and holds their verbs devices open.
//
// One scan visits the devices in turn. If it hangs in one, the next scan may begin beside it, and passes over
// that device. So a device that hangs costs one thread, and the others go on.
class Scanner {
 public:
  // Each level costs some ten times the one before.
  enum class Depth : uint8_t { state, details, tables };

  struct Orders {
    PortsConfig config;
    Depth depth = Depth::tables;
    bool open_devices = true;
    bool with_physical = false;
    bool after_event = false;
  };

  struct News {
    bool ready = false;                          // every device has been read, or hangs
    std::shared_ptr<const Inventory> inventory;  // if it has changed
    std::vector<PortSample> samples;
    std::vector<PhysicalSample> physical_samples;
    bool look_deeper = false;  // a state has changed, and the rest is yet to be read
  };

  explicit Scanner(const std::filesystem::path& sysfs_root) : sysfs_(sysfs_root) {}

  // Blocks. No other call does.
  void scan(const Orders& orders);
  // What the scans have found since the last call. Call it about once a second, which times the hangs.
  News take_news();

  // At the next look at its details, the device is opened anew; or must show that it can make queue pairs.
  void reopen(const std::string& device);
  void suspect(const std::string& device);

  Sysfs& sysfs() { return sysfs_; }
  DeviceCalls& calls() { return calls_; }

 private:
  struct Entry {
    std::shared_ptr<const DeviceFacts> facts = std::make_shared<DeviceFacts>();
    Depth to_read = Depth::tables;
    bool to_refresh = true;  // its verbs side
    bool to_reopen = false;
    bool suspect = false;
    bool visited = false;  // a scan is in it
    bool read = false;
    bool sampled = false;
    bool gone = false;
    Duration hung_for{};
    Time last_hung{};
    std::optional<Problem> hang;
  };
  class Visit;

  void read_host(const Orders& orders);
  std::optional<std::set<std::string>> list_devices();
  void read_bare_functions();
  void read_network();
  void read_device(const std::string& name, const Orders& orders);
  void use_device(const std::string& name, const Orders& orders, const Inventory& inventory, Time began);
  void find_gpus(const Orders& orders, const Inventory& inventory);
  void read_physical(const Inventory& inventory);
  std::vector<std::string> device_names();
  // These two need the mutex.
  const std::shared_ptr<const Inventory>& assemble();
  void time_hangs();

  Sysfs sysfs_;
  DeviceCalls calls_;

  std::mutex mutex_;  // for all below. Never held during a call that can block
  std::map<std::string, Entry> devices_;
  // What is read for the whole host, each of which can hang by itself.
  Entry bus_, functions_, network_, gpus_, physical_;
  HostFacts host_;
  PortsConfig config_;
  bool changed_ = true;
  std::shared_ptr<const Inventory> inventory_;
  std::shared_ptr<const Inventory> told_;
  std::vector<PortSample> samples_;
  std::vector<PhysicalSample> physical_samples_;
  bool look_deeper_ = false;
  Time last_timing_ = Clock::now();
  Time drivers_settle_at_{};
};

// One whole look, for a command. It returns even if a device hangs.
Scanner::News scan_once(const std::filesystem::path& sysfs_root, const Scanner::Orders& orders);

}  // namespace fabricprobe
