#include "exporter/host/ports/scanner.hpp"

#include <algorithm>
#include <future>
#include <thread>

#include "probe/verbs/device.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kVisitPatience = 5s;
// After its patience. Firmware that is busy with a job's queue pairs can be late, but not by this much.
constexpr Duration kHangToAccuse = 20s;

// A function passes from one driver to the next in steps, and is read at every scan meanwhile.
constexpr Duration kDriverChange = 10s;

Port without_tables(Port port) {
  port.gids.clear();
  port.pkeys.clear();
  return port;
}

}  // namespace

PortSample PortSample::take(Sysfs& sysfs, const Port& port, std::span<const Port> others_on_cable,
                            bool with_counters) {
  PortSample sample{.id = port.id, .traffic = sysfs.cable_traffic(port, others_on_cable)};
  sample.at = Clock::now();
  if (with_counters) sample.counters = sysfs.counters(port);
  return sample;
}

// One scan's stay in one entry, during which other scans keep out of it. Made with the mutex held.
class Scanner::Visit {
 public:
  Visit(Scanner& scanner, Entry& entry, const std::string& name, std::string_view what)
      : scanner_(scanner), entry_(entry), call_(scanner.calls_.begin(name, what, kVisitPatience)) {
    entry.visited = true;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    const std::scoped_lock lock(scanner_.mutex_);
    entry_.visited = false;
  }

  // Letting go of the old facts may close a device, which can block.
  void publish(DeviceFacts facts) {
    std::shared_ptr<const DeviceFacts> other = std::make_shared<DeviceFacts>(std::move(facts));
    const std::scoped_lock lock(scanner_.mutex_);
    entry_.facts.swap(other);
    scanner_.changed_ = true;
  }

 private:
  Scanner& scanner_;
  Entry& entry_;
  std::shared_ptr<const DeviceCalls::Call> call_;
};

void Scanner::scan(const Orders& orders) {
  const auto began = Clock::now();
  {
    const std::scoped_lock lock(mutex_);
    if (orders.depth == Depth::tables) config_ = orders.config;
    changed_ |= orders.depth == Depth::tables;
    for (auto& [name, entry] : devices_) {
      entry.to_read = std::max(entry.to_read, orders.depth);
      entry.to_refresh |= orders.depth != Depth::state;
    }
  }
  if (orders.depth != Depth::state) read_network();
  read_host(orders);
  const auto names = device_names();
  for (const auto& name : names) read_device(name, orders);

  // Only now is it known which ports are selected.
  std::unique_lock lock(mutex_);
  const auto inventory = assemble();
  lock.unlock();
  if (orders.depth == Depth::tables) find_gpus(orders, *inventory);
  for (const auto& name : names) use_device(name, orders, *inventory, began);
  if (orders.with_physical) read_physical(*inventory);
}

std::vector<std::string> Scanner::device_names() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(devices_, [](const auto& device) {
    return device.second.gone && !device.second.visited && device.second.facts->access.empty();
  });
  std::vector<std::string> names;
  names.reserve(devices_.size());
  for (const auto& [name, entry] : devices_) names.push_back(name);
  return names;
}

void Scanner::read_network() {
  std::unique_lock lock(mutex_);
  if (network_.visited) return;
  const Visit visit(*this, network_, "the network", "");
  lock.unlock();
  auto interfaces = list_interfaces();
  const auto netdev = default_route_netdev();
  sysfs_.set_default_netdev(netdev);

  const std::scoped_lock publishing(mutex_);
  changed_ |= std::exchange(host_.interfaces, interfaces) != interfaces;
  if (std::exchange(host_.default_netdev, netdev) == netdev) return;
  for (auto& [name, entry] : devices_) entry.to_read = Depth::tables;
}

std::optional<std::set<std::string>> Scanner::list_devices() {
  std::unique_lock lock(mutex_);
  if (bus_.visited) return std::nullopt;
  const Visit visit(*this, bus_, "the bus", "");
  lock.unlock();
  const auto listed = sysfs_.devices();
  return std::set(listed.begin(), listed.end());
}

void Scanner::read_bare_functions() {
  std::unique_lock lock(mutex_);
  if (functions_.visited) return;
  const Visit visit(*this, functions_, "the PCI functions", "");
  lock.unlock();
  const auto functions = sysfs_.bare_functions();
  const std::scoped_lock publishing(mutex_);
  changed_ |= std::exchange(host_.bare_functions, functions) != functions;
}

void Scanner::read_host(const Orders& orders) {
  const auto known_devices = [this] {
    std::set<std::string> names;
    for (const auto& [name, entry] : devices_) {
      if (!entry.gone) names.insert(name);
    }
    return names;
  };
  const auto listed = list_devices();
  if (!listed) return;
  const auto& present = *listed;
  std::unique_lock lock(mutex_);
  if (present != known_devices() && bus_.read) drivers_settle_at_ = Clock::now() + kDriverChange;
  if (orders.depth == Depth::state && bus_.read && Clock::now() >= drivers_settle_at_) return;
  lock.unlock();
  // A device that has left must not be seen without the function that it has left behind. If this hangs, the
  // next scan goes on without it, and `present` may be stale by the time that it returns.
  read_bare_functions();
  if (list_devices() != present) return;

  lock.lock();
  bus_.read = true;
  const auto known = known_devices();
  if (present == known) return;
  changed_ = look_deeper_ = true;
  for (const auto& name : present) devices_[name];
  for (auto& [name, entry] : devices_) {
    entry.to_reopen |= std::exchange(entry.gone, !present.contains(name));
    if (!entry.gone && !known.contains(name)) entry.to_read = Depth::tables;
  }
}

void Scanner::read_device(const std::string& name, const Orders& orders) {
  std::unique_lock lock(mutex_);
  const auto found = devices_.find(name);
  if (found == devices_.end() || found->second.visited || found->second.gone) return;
  auto& entry = found->second;
  Visit visit(*this, entry, name, "a read of its sysfs files");
  auto old = entry.facts;
  // A device's ports appear a moment after it.
  const auto depth = std::max(std::exchange(entry.to_read, Depth::state),
                              old->ports.empty() ? Depth::details : Depth::state);
  const auto inventory = inventory_;
  lock.unlock();

  const auto watched = [&](const FoundPort& port) {
    return inventory && inventory->others_on_cable.contains(port.port.id);
  };
  if (depth == Depth::state) {
    // Reading the tables can take long, and a change of state must not wait for that.
    for (size_t i = 0; i < old->ports.size(); ++i) {
      const auto& port = old->ports[i].port;
      // Each read is a command to the firmware, and an open device tells when an active port goes down.
      const auto access = old->access.find(port.id.number);
      const bool would_tell = port.status.active() && access != old->access.end() && access->second.device;
      if (!watched(old->ports[i]) || (would_tell && !orders.after_event)) continue;
      const auto status = sysfs_.status_since(port.id, port.status);
      if (status == port.status) continue;
      auto facts = *old;
      facts.ports[i].port.status = status;
      visit.publish(std::move(facts));
      const std::scoped_lock again(mutex_);
      old = entry.facts;
      look_deeper_ = true;
    }
    return;
  }
  const auto differs = [&](const FoundPort& port) {
    return watched(port) && sysfs_.outline(port.port.id) != without_tables(port.port);
  };
  if (depth == Depth::details && sysfs_.ports_of(name).size() == old->ports.size() &&
      std::ranges::none_of(old->ports, differs))
    return;

  auto facts = *old;
  facts.pci_address = sysfs_.pci_address(name);
  if (facts.pci_address != old->pci_address) visit.publish(facts);
  facts.ports = examine_device(sysfs_, name, orders.config.select);
  if (orders.config.select.matches(name) && !facts.pci_address.empty())
    facts.pci_kind = sysfs_.pci_kind(facts.pci_address);
  visit.publish(std::move(facts));
  const std::scoped_lock again(mutex_);
  entry.read = entry.to_refresh = true;
}

void Scanner::use_device(const std::string& name, const Orders& orders, const Inventory& inventory,
                         Time began) {
  std::unique_lock lock(mutex_);
  const auto found = devices_.find(name);
  if (found == devices_.end() || found->second.visited || (!found->second.read && !found->second.gone))
    return;
  auto& entry = found->second;
  // Further verbs calls would only hang too.
  const bool may_call = !calls_.overdue(name);
  Visit visit(*this, entry, name, "a verbs call or a read of its counters");
  auto access = entry.facts->access;
  const bool to_refresh = std::exchange(entry.to_refresh, false);
  const bool to_close = entry.gone || std::exchange(entry.to_reopen, false) || !orders.open_devices;
  const bool suspect = to_refresh && orders.open_devices && may_call && std::exchange(entry.suspect, false);
  auto facts = *entry.facts;
  lock.unlock();

  bool closed = false;
  for (auto& [number, port] : facts.access) {
    if (port.device && (to_close || port.device->being_removed()))
      closed = std::exchange(port.device, nullptr) != nullptr;
  }
  std::erase_if(facts.access,
                [&](const auto& port) { return !inventory.others_on_cable.contains({name, port.first}); });

  std::vector<PortSample> samples;
  for (const auto& report : inventory.list.selected) {
    const auto& port = report.port;
    if (port.id.device != name) continue;
    if (to_refresh && orders.open_devices && may_call && !why_unsupported(port, Connection::rdma_cm))
      facts.access[port.id.number].refresh(port, orders.config.settings_for(port.id), suspect);
    // The first port of a cable reads its traffic for all.
    if (report.cable.device.empty() || to_refresh)
      samples.push_back(PortSample::take(sysfs_, port, inventory.others_on_cable.at(port.id), to_refresh));
  }
  const auto same = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.same_as(b.second) && a.second.nic_errors == b.second.nic_errors;
  };
  if (!std::ranges::equal(facts.access, access, same)) visit.publish(std::move(facts));

  const std::scoped_lock again(mutex_);
  std::ranges::move(samples, std::back_inserter(samples_));
  entry.sampled = true;
  look_deeper_ |= closed && orders.open_devices && !to_refresh;
  if (suspect && entry.hang && entry.last_hung < began) {
    entry.hang.reset();
    entry.hung_for = {};
    changed_ = true;
  }
}

void Scanner::find_gpus(const Orders& orders, const Inventory& inventory) {
  std::unique_lock lock(mutex_);
  if (gpus_.visited) return;
  const Visit visit(*this, gpus_, "the GPUs", "");
  lock.unlock();
  const auto gpus =
      orders.config.with_gpus ? choose_gpus(inventory.found, orders.config) : decltype(host_.gpus)();
  const std::scoped_lock publishing(mutex_);
  changed_ |= std::exchange(host_.gpus, gpus) != gpus;
}

// The kernel has one lock for all netdevs, so a read that hangs may be waiting for any NIC. It therefore
// accuses none, and all ports share one visit, which costs one thread.
void Scanner::read_physical(const Inventory& inventory) {
  std::unique_lock lock(mutex_);
  if (physical_.visited) return;
  const Visit visit(*this, physical_, "the physical layer", "");
  lock.unlock();
  for (const auto& report : inventory.list.selected) {
    const auto& port = report.port;
    if (calls_.overdue(port.id.device)) continue;
    PhysicalSample sample{port.id, sysfs_.physical_counters(port), Clock::now()};
    const std::scoped_lock publishing(mutex_);
    physical_samples_.push_back(std::move(sample));
  }
}

const std::shared_ptr<const Inventory>& Scanner::assemble() {
  if (!std::exchange(changed_, false)) return inventory_;
  std::vector<Inventory::Source> sources;
  for (const auto& [name, entry] : devices_) {
    if (!entry.gone) sources.push_back({name, *entry.facts, entry.hang});
  }
  return inventory_ = std::make_shared<Inventory>(Inventory::of(sources, host_, sysfs_, config_));
}

// Time in which this process was stopped as a whole does not count.
void Scanner::time_hangs() {
  const auto now = Clock::now();
  const auto passed = std::min<Duration>(now - std::exchange(last_timing_, now), 1s);
  for (auto& [name, entry] : devices_) {
    auto hang = entry.hang;
    if (const auto what = calls_.overdue(name)) {
      entry.suspect = true;
      entry.last_hung = now;
      entry.hung_for += passed;
      hang = {entry.hung_for >= kHangToAccuse ? Reason::nic_error : Reason::local_setup,
              fmt::format("{} hangs", *what)};
    } else if (entry.hung_for < kHangToAccuse) {
      hang.reset();
      if (now > entry.last_hung + 1min) entry.hung_for = {};
    } else {
      entry.suspect = true;
    }
    changed_ |= std::exchange(entry.hang, hang) != hang;
  }
}

Scanner::News Scanner::take_news() {
  const std::scoped_lock lock(mutex_);
  time_hangs();
  const auto is_known = [](const auto& device) {
    return device.second.sampled || device.second.hang || device.second.gone;
  };
  if (!told_ && !((bus_.read || calls_.overdue("the bus")) && std::ranges::all_of(devices_, is_known)))
    return {};
  News news{.ready = true,
            .samples = std::exchange(samples_, {}),
            .physical_samples = std::exchange(physical_samples_, {}),
            .look_deeper = std::exchange(look_deeper_, false)};
  if (const auto& inventory = assemble(); std::exchange(told_, inventory) != inventory)
    news.inventory = inventory;
  return news;
}

void Scanner::reopen(const std::string& device) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = devices_.find(device); found != devices_.end()) found->second.to_reopen = true;
}

void Scanner::suspect(const std::string& device) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = devices_.find(device); found != devices_.end()) found->second.suspect = true;
}

Scanner::News scan_once(const std::filesystem::path& sysfs_root, const Scanner::Orders& orders) {
  const auto scanner = std::make_shared<Scanner>(sysfs_root);
  while (true) {
    std::packaged_task<void()> scan([scanner, orders] { scanner->scan(orders); });
    const auto done = scan.get_future();
    std::thread(std::move(scan)).detach();
    const bool ended = done.wait_for(1s) == std::future_status::ready;
    if (auto news = scanner->take_news(); news.ready) return news;
    if (ended) std::this_thread::sleep_for(500ms);
  }
}

}  // namespace fabricprobe
