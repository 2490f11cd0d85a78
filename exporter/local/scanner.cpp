#include "exporter/local/scanner.hpp"

#include "probe/base/text.hpp"
#include "probe/verbs/device.hpp"

namespace fabricprobe {
namespace {

void add_addresses(PortReport& report, const Gid& gid, const std::vector<Interface>& interfaces) {
  constexpr size_t kMostAddresses = 8;
  for (const auto& interface : interfaces) {
    const bool is_gid = interface.address == gid.address;
    if (is_link_local(interface.address) || (!is_gid && interface.name != report.port.netdev)) continue;
    report.addresses.insert(is_gid ? report.addresses.begin() : report.addresses.end(), interface.address);
    // An iWARP GID is no IP address.
    if (is_gid || (report.port.transport == Transport::iwarp && report.subnet.empty())) {
      report.subnet = to_string(Subnet::of(interface.address, interface.prefix_bits));
    }
  }
  report.addresses.resize(std::min(report.addresses.size(), kMostAddresses));
  // Every InfiniBand subnet that keeps the default prefix has the same one, which then tells nothing.
  if (gid.type == GidType::infiniband && !is_link_local(gid.address))
    report.subnet = to_string(Subnet::of(gid.address, 64));
}

}  // namespace

std::map<PortId, GpuChoice> choose_gpus(std::span<const FoundPort> ports, const PortsConfig& config) {
  std::map<PortId, GpuChoice> gpus;
  std::vector<Nic> undeclared;
  for (const auto& [port, left_out] : ports) {
    if (left_out) continue;
    if (const auto gpu = config.settings_for(port.id).gpu; !gpu.empty()) {
      gpus[port.id] = {gpu};
    } else if (const auto listed = config.declared_gpus.find(lower(port.id.device));
               listed != config.declared_gpus.end()) {
      gpus[port.id] = listed->second;
    } else if (!port.pci_address.empty()) {
      undeclared.push_back({port.id.device, port.pci_address});
    }
  }
  const auto nearest = undeclared.empty() ? GpuPairing() : pair_with_gpus(undeclared).value_or(GpuPairing());
  for (const auto& [port, left_out] : ports) {
    if (const auto found = nearest.find(port.id.device); found != nearest.end() && !left_out)
      gpus.insert({port.id, found->second});
  }
  return gpus;
}

std::string Inventory::why_no_ports(const std::filesystem::path& sysfs_root) const {
  if (!selected.empty()) return {};
  if (!left_out.empty()) return "every RDMA port is left out; 'fabricprobe ports' says why";
  return fmt::format("no RDMA device in {}; is the NIC's driver loaded?",
                     (sysfs_root / "class/infiniband").string());
}

// Reading the tables can take long, and a change of state must not wait for that.
bool Scanner::update_states() {
  bool changed = false;
  for (auto& report : inventory_->selected) {
    const auto status = sysfs_->status_since(report.port.id, report.port.status);
    changed |= std::exchange(report.port.status, status) != status;
  }
  return changed;
}

bool Scanner::details_changed() {
  return std::ranges::any_of(outlines_,
                             [this](const Port& port) { return sysfs_->outline(port.id) != port; });
}

void Scanner::find(const PortsConfig& config) {
  found_ = find_ports(*sysfs_, config.select);
  if (config.with_gpus) gpus_ = choose_gpus(found_, config);
  outlines_.clear();
  for (const auto& [port, left_out] : found_) {
    if (left_out) continue;
    // From the same reading, so that a change just after it is not missed.
    auto& outline = outlines_.emplace_back(port);
    outline.gids.clear();
    outline.pkeys.clear();
  }
}

Attempt<std::shared_ptr<Device>> Scanner::device_for(const Port& port, const PortSettings& settings) const {
  const BufferOptions options{settings.numa_node ? settings.numa_node : port.numa_node,
                              settings.relaxed_ordering};
  if (inventory_) {
    const auto open = inventory_->devices.find(port.id);
    if (open != inventory_->devices.end() && open->second && open->second->options() == options)
      return open->second;
  }
  return Device::open(port.id, options);
}

Inventory Scanner::take_inventory(const PortsConfig& config) {
  Inventory inventory;
  const auto interfaces = list_interfaces();
  for (const auto& [port, left_out] : found_) {
    if (left_out) {
      inventory.left_out.push_back(port.id);
      continue;
    }
    auto& report = inventory.selected.emplace_back(PortReport{.port = port});
    if (const auto gpu = gpus_.find(port.id); gpu != gpus_.end() && config.with_gpus)
      report.gpu = gpu->second;
    if (why_unsupported(port, Connection::rdma_cm)) continue;
    const auto settings = config.settings_for(port.id);
    const auto address = device_for(port, settings).and_then([&](const std::shared_ptr<Device>& device) {
      inventory.devices[port.id] = device;
      return device->address(settings.gid);
    });
    if (!address) {
      report.setup = address.error();
      continue;
    }
    report.port.mtu = address->mtu;
    report.port.gids = {address->gid};
    add_addresses(report, address->gid, interfaces);
  }
  return inventory;
}

Scanner::Scan Scanner::scan(const PortsConfig& config, Depth depth, std::span<const PortId> broken) {
  if (inventory_) {
    for (auto& [id, device] : inventory_->devices) {
      if (!device->being_removed() && std::ranges::find(broken, id) == broken.end()) continue;
      device.reset();
      depth = Depth::tables;
    }
  }
  const bool lists_ports = depth != Depth::state || !sysfs_->same_devices(ids_);
  if ((lists_ports && std::exchange(ids_, sysfs_->port_ids()) != ids_) || !inventory_) depth = Depth::tables;
  if (depth == Depth::tables || (depth == Depth::details && details_changed())) find(config);

  Scan scan;
  if (depth == Depth::state) {
    scan.look_deeper = update_states();
    if (scan.look_deeper) scan.inventory = inventory_;
  } else if (auto inventory = take_inventory(config); inventory != inventory_) {
    scan.inventory = inventory_ = std::move(inventory);
  }
  for (const auto& report : inventory_->selected) {
    const auto& port = report.port;
    auto& sample = scan.samples.emplace_back(PortSample{.id = port.id, .traffic = sysfs_->traffic(port)});
    sample.at = Clock::now();
    if (depth != Depth::state) sample.counters = sysfs_->counters(port);
  }
  return scan;
}

}  // namespace fabricprobe
