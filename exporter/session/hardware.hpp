#pragma once

#include "exporter/io/workers.hpp"
#include "exporter/local/scanner.hpp"
#include "exporter/node/node.hpp"

#include <asio/posix/stream_descriptor.hpp>

namespace fabricprobe {

// Keeps a Node in step with the ports, by polling and by async events, without blocking the loop.
class Hardware {
 public:
  Hardware(asio::io_context& loop, Workers& workers, Node& node, const std::filesystem::path& sysfs_root);

  // Calls `after_scan` after each look.
  Async<> watch(std::function<void()> after_scan);
  void rescan_soon();

  // Null if the port has no open device.
  std::shared_ptr<Device> device(const PortId& id) const;
  // A fresh sample for the Node. Says whether it came in time.
  Async<bool> sample(PortId id, bool with_counters);

  const Inventory& inventory() const { return inventory_; }
  std::optional<Time> last_scan() const { return last_scan_; }
  uint64_t read_errors() const { return sysfs_->read_errors(); }

 private:
  using EventSource = std::shared_ptr<asio::posix::stream_descriptor>;

  void apply(Inventory inventory);
  void apply(const PortSample& sample);
  Async<> take_events(PortId id, EventSource source);

  asio::io_context& loop_;
  Workers& workers_;
  Node& node_;
  std::shared_ptr<Sysfs> sysfs_;
  Inventory inventory_;
  std::map<PortId, EventSource> event_sources_;
  std::vector<PortId> broken_;
  Signal rescan_;
  std::optional<Time> last_scan_;
};

}  // namespace fabricprobe
