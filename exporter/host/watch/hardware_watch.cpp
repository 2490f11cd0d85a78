#include "exporter/host/watch/hardware_watch.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "probe/verbs/device.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kStateInterval = TrafficWatch::kSampleInterval;
constexpr Duration kDetailsInterval = 5s;
constexpr Duration kTablesInterval = 2min;
// Each reading is several commands to the NIC's firmware, under a lock that all netdevs share.
constexpr Duration kPhysicalInterval = 30s;
// Events come in bursts, and a flapping port sends them without end.
constexpr Duration kLeastInterval = 100ms;
constexpr Duration kSamplePatience = 1s;
constexpr Duration kReadPatience = 5s;
constexpr Duration kRefreshPatience = 3s;

void log_changes(const std::vector<PortReport>& before, const PortReport& report) {
  const auto& port = report.port;
  const auto old =
      std::ranges::find(before, port.id, [](const PortReport& r) -> const PortId& { return r.port.id; });
  if (old == before.end() || old->port.status.state != port.status.state || old->port.rate != port.rate) {
    spdlog::info("port {} is {}{}", to_string(port.id),
                 port.status.state ? name_of(*port.status.state) : "in an unknown state",
                 port.rate ? " at " + to_string(*port.rate) : "");
  }
}

}  // namespace

HardwareWatch::HardwareWatch(asio::io_context& loop, Workers& workers, Node& node,
                             const std::filesystem::path& sysfs_root)
    : loop_(loop),
      workers_(workers),
      node_(node),
      scanner_(std::make_shared<Scanner>(sysfs_root)),
      rescan_(loop) {}

void HardwareWatch::rescan_soon() { rescan_.raise(); }

std::shared_ptr<Device> HardwareWatch::device(const PortId& id) const {
  const auto found = inventory_->devices.find(id);
  return found == inventory_->devices.end() || scanner_->calls().overdue(id.device) ? nullptr
                                                                                    : found->second.lock();
}

Async<> HardwareWatch::refresh() {
  const auto asked = Clock::now();
  rescan_soon();
  while (last_look_began_ < asked && Clock::now() < asked + kRefreshPatience) co_await sleep_for(10ms);
}

// After an event the states come first, since they are quick to read, and all the rest next.
Scanner::Orders HardwareWatch::next_orders(Time now, bool prompted) {
  Scanner::Orders orders{node_.settings().ports, Scanner::Depth::state,
                         !node_.paused() || node_.has_request()};
  orders.after_event = prompted;
  if (std::exchange(devices_open_, orders.open_devices) != orders.open_devices) details_due_ = {};
  if (prompted || now < std::min(details_due_, tables_due_)) return orders;
  orders.depth = now >= tables_due_ ? Scanner::Depth::tables : Scanner::Depth::details;
  details_due_ = now + kDetailsInterval;
  if (orders.depth == Scanner::Depth::tables) tables_due_ = now + kTablesInterval;
  orders.with_physical = now >= physical_due_;
  if (orders.with_physical) physical_due_ = now + kPhysicalInterval;
  return orders;
}

Async<> HardwareWatch::watch(std::function<void()> after_scan) {
  bool prompted = false;
  while (true) {
    const auto now = Clock::now();
    auto orders = next_orders(now, prompted);
    const bool detailed = orders.depth != Scanner::Depth::state;
    const auto pending = workers_.run([scanner = scanner_, orders = std::move(orders)] {
      scanner->scan(orders);
      return true;
    });
    const auto ended = co_await pending.get(now + kStateInterval);
    auto news = scanner_->take_news();
    if (news.ready) {
      if (news.inventory) apply(std::move(news.inventory));
      for (const auto& sample : news.samples) apply(sample);
      for (const auto& [id, counters, at] : news.physical_samples) node_.sample_physical(id, counters, at);
      if (ended || !last_scan_) last_scan_ = Clock::now();
      if (ended && detailed) last_look_began_ = now;
      after_scan();
    }
    if (std::exchange(prompted, false) || (news.look_deeper && !detailed)) {
      tables_due_ = {};
      co_await sleep_for(kLeastInterval);
    } else {
      prompted = co_await rescan_.wait(now + kStateInterval);
    }
  }
}

void HardwareWatch::apply(std::shared_ptr<const Inventory> inventory) {
  for (const auto& report : inventory->list.selected) log_changes(inventory_->list.selected, report);
  const auto old = std::exchange(inventory_, std::move(inventory));
  const auto& devices = inventory_->devices;
  std::erase_if(event_sources_, [&](const auto& entry) {
    const auto& [id, source] = entry;
    const auto open = devices.find(id);
    const bool same = open != devices.end() && !open->second.owner_before(source.device) &&
                      !source.device.owner_before(open->second);
    if (!same) source.descriptor->close();
    return !same;
  });
  for (const auto& [id, device] : devices) {
    const auto open = event_sources_.contains(id) ? nullptr : device.lock();
    if (!open) continue;
    const int descriptor = ::fcntl(open->event_descriptor(), F_DUPFD_CLOEXEC, 0);
    detach(loop_,
           take_events(id, event_sources_[id] = {
                               open, std::make_shared<asio::posix::stream_descriptor>(loop_, descriptor)}));
  }
  if (inventory_->list != old->list || !last_scan_) node_.update_ports(inventory_->list, Clock::now());
}

void HardwareWatch::apply(const PortSample& sample) {
  node_.sample_traffic(sample.id, sample.traffic, sample.at);
  if (sample.counters) node_.sample_counters(sample.id, *sample.counters, sample.at);
}

Async<> HardwareWatch::take_events(PortId id, EventSource source) {
  while (source.descriptor->is_open()) {
    Device::Events events;
    if (const auto open = source.device.lock()) {
      events = open->take_events();
    } else {
      co_return;
    }
    if (events.port_changed || events.fatal) rescan_soon();
    if (events.fatal) {
      scanner_->reopen(id.device);
      co_return;
    }
    std::error_code closed;
    co_await source.descriptor->async_wait(asio::posix::stream_descriptor::wait_read,
                                           asio::redirect_error(asio::use_awaitable, closed));
  }
}

Async<bool> HardwareWatch::sample(PortId id, bool with_counters) {
  const auto* port = node_.port(id);
  if (port == nullptr || !port->present || scanner_->calls().overdue(id.device)) co_return false;
  auto read = [scanner = scanner_, inventory = inventory_, port = port->report.port, with_counters] {
    return PortSample::take(scanner->sysfs(), port, inventory->others_on_cable.at(port.id), with_counters);
  };
  const auto pending = call(id, std::move(read), kReadPatience);
  const auto sample = co_await pending.get(Clock::now() + kSamplePatience);
  if (sample) apply(*sample);
  co_return sample.has_value();
}

}  // namespace fabricprobe
