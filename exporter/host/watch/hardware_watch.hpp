#pragma once

#include <asio/posix/stream_descriptor.hpp>
#include <functional>
#include <map>

#include "exporter/core/node/node.hpp"
#include "exporter/host/ports/scanner.hpp"
#include "exporter/host/threads/workers.hpp"

namespace fabricprobe {

// Keeps a Node in step with the ports, by polling and by async events, without blocking the loop.
// While the node is paused, no device is open.
class HardwareWatch {
 public:
  HardwareWatch(asio::io_context& loop, Workers& workers, Node& node,
                const std::filesystem::path& sysfs_root);

  // Calls `after_scan` after each look.
  Async<> watch(std::function<void()> after_scan);
  void rescan_soon();
  // Returns once a look that began after this call has ended, or a few seconds have passed.
  Async<> refresh();

  // Null if the port has no open device, or if a call on it hangs.
  std::shared_ptr<Device> device(const PortId& id) const;
  // Runs `job` on a worker. If it takes longer than `patience`, the port's NIC counts as hanging until it
  // ends.
  template <typename Job>
  Future<std::invoke_result_t<Job>> call(const PortId& id, Job job, Duration patience,
                                         std::optional<int> numa_node = std::nullopt) {
    // Destroying what the job has captured is part of the call.
    struct Watched {
      std::shared_ptr<const DeviceCalls::Call> call;
      Job job;
      auto operator()() { return job(); }
    };
    return workers_.run(
        Watched{scanner_->calls().begin(id.device, "a call to its driver", patience), std::move(job)},
        numa_node);
  }
  // After a verbs call has failed: has the port's NIC tested.
  void suspect(const PortId& id) { scanner_->suspect(id.device); }
  // A fresh sample for the Node. Says whether it came in time.
  Async<bool> sample(PortId id, bool with_counters);

  const Inventory& inventory() const { return *inventory_; }
  std::optional<Time> last_scan() const { return last_scan_; }
  uint64_t read_errors() const { return scanner_->sysfs().read_errors(); }

 private:
  struct EventSource {
    std::weak_ptr<Device> device;
    std::shared_ptr<asio::posix::stream_descriptor> descriptor;
  };

  Scanner::Orders next_orders(Time now, bool prompted);
  void apply(std::shared_ptr<const Inventory> inventory);
  void apply(const PortSample& sample);
  Async<> take_events(PortId id, EventSource source);

  asio::io_context& loop_;
  Workers& workers_;
  Node& node_;
  std::shared_ptr<Scanner> scanner_;
  std::shared_ptr<const Inventory> inventory_ = std::make_shared<Inventory>();
  std::map<PortId, EventSource> event_sources_;
  Signal rescan_;
  Time details_due_{};
  Time tables_due_{};
  Time physical_due_{};
  bool devices_open_ = false;
  Time last_look_began_{};  // of those that went into the details
  std::optional<Time> last_scan_;
};

}  // namespace fabricprobe
