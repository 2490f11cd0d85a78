#include "exporter/host/ports/inventory.hpp"

#include <algorithm>

#include "probe/base/text.hpp"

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

PortReport report_of(const Port& port, const Inventory::Source& source, const HostFacts& host,
                     const PortSettings& settings) {
  const auto found = source.facts.access.find(port.id.number);
  const auto* access = found == source.facts.access.end() ? nullptr : &found->second;
  PortReport report{.port = port, .tested = access != nullptr && access->tested};
  if (access != nullptr) report.setup = access->problem;
  if (source.hang) {
    report.setup = source.hang;
    report.tested = false;
  }
  auto gid = choose_gid(port.gids, settings.gid);
  if (access != nullptr && access->address && port.status.active()) {
    gid = access->address->gid;
    report.port.mtu = access->address->mtu;
    report.port.gids = {*gid};
  }
  if (gid && port.status.active()) add_addresses(report, *gid, host.interfaces);
  if (const auto gpu = host.gpus.find(port.id); gpu != host.gpus.end()) report.gpu = gpu->second;
  return report;
}

// Where the operator has chosen among the devices, there is no telling whether a dead one would be chosen.
std::set<std::string> fabric_kinds(std::span<const FoundPort> ports, auto kind_of_port) {
  std::set<std::string> kinds;
  for (const auto& found : ports) {
    if (found.left_out == LeftOut::excluded) return {};
    if (!found.left_out) kinds.insert(kind_of_port(found));
  }
  for (const auto& found : ports) {
    if (found.left_out == LeftOut::front_end) kinds.erase(kind_of_port(found));
  }
  return kinds;
}

}  // namespace

std::map<PortId, GpuChoice> choose_gpus(std::span<const FoundPort> ports, const PortsConfig& config) {
  std::map<PortId, GpuChoice> gpus;
  std::vector<Nic> undeclared;
  for (const auto& [port, left_out, parent] : ports) {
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
  for (const auto& [port, left_out, parent] : ports) {
    if (const auto found = nearest.find(port.id.device); found != nearest.end() && !left_out)
      gpus.insert({port.id, found->second});
  }
  return gpus;
}

Inventory Inventory::of(std::span<const Source> sources, const HostFacts& host, const Sysfs& sysfs,
                        const PortsConfig& config) {
  Inventory inventory{.list = {.bare_functions = host.bare_functions}, .interfaces = host.interfaces};
  auto& found = inventory.found;
  for (const auto& [name, facts, hang] : sources) {
    found.insert(found.end(), facts.ports.begin(), facts.ports.end());
    // One that has hung from the start must still be named.
    if (facts.ports.empty() && hang) {
      found.push_back({{.id = {name}, .pci_address = facts.pci_address},
                       config.select.matches(name) ? std::nullopt : std::optional(LeftOut::excluded)});
    }
  }
  arrange_ports(found, sysfs, config.select);

  const auto source_of = [&](const FoundPort& port) -> const Source& {
    return *std::ranges::find(sources, port.port.id.device, &Source::name);
  };
  for (const auto& one : found) {
    const auto& id = one.port.id;
    if (one.left_out) {
      inventory.list.left_out.push_back({id, one.port.pci_address});
      continue;
    }
    const auto settings = config.settings_for(id);
    const auto& source = source_of(one);
    auto report = report_of(one.port, source, host, settings);
    auto& others = inventory.others_on_cable[id] = fabricprobe::others_on_cable(one, found);
    for (const auto& earlier : inventory.list.selected) {
      if (report.cable.device.empty() && std::ranges::contains(others, earlier.port.id, &Port::id))
        report.cable = earlier.port.id;
    }
    if (settings.ignore_virtual_functions) std::erase_if(others, std::mem_fn(&Port::virtual_function));
    if (const auto access = source.facts.access.find(id.number);
        access != source.facts.access.end() && access->second.device)
      inventory.devices[id] = access->second.device;
    inventory.list.selected.push_back(std::move(report));
  }
  inventory.list.fabric_kinds =
      fabric_kinds(found, [&](const FoundPort& port) { return source_of(port).facts.pci_kind; });
  return inventory;
}

std::string Inventory::why_no_ports(const std::filesystem::path& sysfs_root) const {
  if (!list.selected.empty()) return {};
  if (!list.left_out.empty()) return "every RDMA port is left out; 'fabricprobe ports' says why";
  return fmt::format("no RDMA device in {}; is the NIC's driver loaded?",
                     (sysfs_root / "class/infiniband").string());
}

}  // namespace fabricprobe
