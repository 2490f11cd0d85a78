#include "exporter/session/hardware.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "probe/verbs/device.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kStateInterval = TrafficWatch::kSampleInterval;
constexpr Duration kDetailsInterval = 5s;
constexpr Duration kTablesInterval = 2min;
// Events come in bursts, and a flapping port sends them without end.
constexpr Duration kLeastInterval = 100ms;
constexpr Duration kSamplePatience = 1s;

void log_changes(const std::vector<PortReport>& before, const PortReport& report) {
  const auto& port = report.port;
  const auto old =
      std::ranges::find(before, port.id, [](const PortReport& r) -> const PortId& { return r.port.id; });
  if (old == before.end() || old->port.status.state != port.status.state || old->port.rate != port.rate) {
    spdlog::info("port {} is {}{}", to_string(port.id),
                 port.status.state ? name_of(*port.status.state) : "in an unknown state",
                 port.rate ? " at " + to_string(*port.rate) : "");
  }
  if (report.setup && port.status.active() && (old == before.end() || old->setup != report.setup)) {
    spdlog::warn("port {} cannot be probed: {}", to_string(port.id), report.setup->detail);
  }
}

}  // namespace

Hardware::Hardware(asio::io_context& loop, Workers& workers, Node& node,
                   const std::filesystem::path& sysfs_root)
    : loop_(loop),
      workers_(workers),
      node_(node),
      sysfs_(std::make_shared<Sysfs>(sysfs_root)),
      rescan_(loop) {}

void Hardware::rescan_soon() { rescan_.raise(); }

std::shared_ptr<Device> Hardware::device(const PortId& id) const {
  const auto found = inventory_.devices.find(id);
  return found == inventory_.devices.end() ? nullptr : found->second;
}

Async<> Hardware::watch(std::function<void()> after_scan) {
  const auto scanner = std::make_shared<Scanner>(sysfs_);
  Time details_due{};
  Time tables_due{};
  bool prompted = false;
  while (true) {
    const auto now = Clock::now();
    auto depth = Scanner::Depth::state;
    if (!prompted && now >= std::min(details_due, tables_due)) {
      depth = now >= tables_due ? Scanner::Depth::tables : Scanner::Depth::details;
      details_due = now + kDetailsInterval;
      if (depth == Scanner::Depth::tables) tables_due = now + kTablesInterval;
    }
    const auto pending =
        workers_.run([scanner, config = node_.settings().ports, depth, broken = std::exchange(broken_, {})] {
          return scanner->scan(config, depth, broken);
        });
    auto scan = co_await pending.get();
    if (scan->inventory) apply(std::move(*scan->inventory));
    for (const auto& sample : scan->samples) apply(sample);
    last_scan_ = Clock::now();
    after_scan();

    // After an event the states come first, since they are quick to read, and all the rest next.
    if (std::exchange(prompted, false) || scan->look_deeper) {
      tables_due = {};
      co_await sleep_for(kLeastInterval);
    } else {
      prompted = co_await rescan_.wait(now + kStateInterval);
    }
  }
}

void Hardware::apply(Inventory inventory) {
  for (const auto& report : inventory.selected) log_changes(inventory_.selected, report);
  auto old = std::exchange(inventory_, std::move(inventory));
  for (const auto& [id, old_device] : old.devices) {
    if (device(id) != old_device) event_sources_.extract(id).mapped()->close();
  }
  for (const auto& [id, open] : inventory_.devices) {
    if (event_sources_.contains(id)) continue;
    const int descriptor = ::fcntl(open->event_descriptor(), F_DUPFD_CLOEXEC, 0);
    detach(loop_, take_events(id, event_sources_[id] =
                                      std::make_shared<asio::posix::stream_descriptor>(loop_, descriptor)));
  }
  node_.update_ports(inventory_.selected, inventory_.left_out, Clock::now());
  // Closing a device can block.
  workers_.run([devices = std::move(old.devices)] { return true; });
}

void Hardware::apply(const PortSample& sample) {
  node_.sample_traffic(sample.id, sample.traffic, sample.at);
  if (sample.counters) node_.sample_counters(sample.id, *sample.counters, sample.at);
}

Async<> Hardware::take_events(PortId id, EventSource source) {
  while (source->is_open()) {
    const auto events = device(id)->take_events();
    if (events.port_changed || events.fatal) rescan_soon();
    if (events.fatal) {
      broken_.push_back(id);
      co_return;
    }
    std::error_code closed;
    co_await source->async_wait(asio::posix::stream_descriptor::wait_read,
                                asio::redirect_error(asio::use_awaitable, closed));
  }
}

Async<bool> Hardware::sample(PortId id, bool with_counters) {
  const auto* port = node_.port(id);
  if (port == nullptr) co_return false;
  const auto pending = workers_.run([sysfs = sysfs_, port = port->report.port, with_counters] {
    PortSample sample{.id = port.id, .traffic = sysfs->traffic(port)};
    sample.at = Clock::now();
    if (with_counters) sample.counters = sysfs->counters(port);
    return sample;
  });
  const auto sample = co_await pending.get(Clock::now() + kSamplePatience);
  if (sample) apply(*sample);
  co_return sample.has_value();
}

}  // namespace fabricprobe
