#include "probe/hardware/sysfs.hpp"

#include <algorithm>
#include <utility>

#include "probe/base/text.hpp"
#include "probe/hardware/address_tables.hpp"
#include "probe/hardware/attributes.hpp"
#include "probe/hardware/counter_files.hpp"
#include "probe/hardware/netdev.hpp"
#include "probe/hardware/pci.hpp"
#include "probe/hardware/physical_sources.hpp"

namespace fabricprobe {
namespace {

// The functions of one card share its system image GUID. Of those, the ones on one socket have the same port
// name or, without that, function number.
std::string cable_of(SysfsFiles& files, const std::filesystem::path& folder, const Port& port) {
  const auto guid = files.text(folder / "sys_image_guid");
  if (guid.find_first_not_of("0:") == std::string::npos || port.pci_address.empty()) return {};
  const auto socket = read_socket_name(files, folder, port.id.number);
  return socket.empty() ? fmt::format("{} {}:{}", guid, port.pci_address.back(), port.id.number)
                        : guid + " " + socket;
}

void describe_device(SysfsFiles& files, const std::filesystem::path& folder, Port& port) {
  const auto function = find_pci_function(folder);
  const auto driver = function ? link_name(function->folder / "driver") : "";
  if (function) describe_pci(files, *function, folder.parent_path(), port);
  port.cable = cable_of(files, folder, port);
  port.transport = parse_transport(files.text(folder / "node_type"), driver);
  port.firmware = files.text(folder / "fw_ver");
  port.guid = files.text(folder / "node_guid");

  port.model = files.text(folder / "board_id");
  if (port.model.empty()) port.model = files.text(folder / "hca_type");
  if (port.model.empty() && function) port.model = read_pci_ids(files, *function);
  if (port.model.empty()) port.model = driver;
}

void describe_link(SysfsFiles& files, const std::filesystem::path& folder, Port& port) {
  port.link_layer = parse_link_layer(files.text(folder / "link_layer"));
  // Some RoCE drivers report a LID too, which means nothing.
  if (port.link_layer != LinkLayer::ethernet) {
    constexpr int kFirstMulticastLid = 0xc000;
    const auto lid = parse_integer(files.text(folder / "lid", SysfsFiles::OnFailure::retry));
    if (lid > 0 && lid < kFirstMulticastLid) port.lid = lid;
  }
  // A port that is not active keeps a stale rate, or fails the read.
  if (!port.status.active()) return files.try_again(folder / "rate");
  const auto rate = files.text(folder / "rate");
  port.rate = parse_port_rate(rate);
  port.lanes = parse_lanes(rate);
  port.fdr10 = rate.contains("FDR10");
}

}  // namespace

Sysfs::Sysfs(std::filesystem::path root) : root_(std::move(root)) {}

std::vector<std::string> Sysfs::devices() {
  auto names = list_folder(devices_);
  for (auto& name : names) {
    if (const auto folder = std::exchange(name, printable(name)); name != folder) {
      const std::scoped_lock lock(mutex_);
      folder_names_[name] = folder;
    }
  }
  return names;
}

std::vector<PortId> Sysfs::ports_of(const std::string& device) const {
  std::vector<PortId> ids;
  for (const auto& name : list_folder(device_folder({device}) / "ports")) {
    if (const auto number = parse_number<int>(name); number >= 0) ids.push_back({device, *number});
  }
  return ids;
}

std::string Sysfs::pci_address(const std::string& device) const {
  return find_pci_function(device_folder({device})).value_or(PciFunction()).address;
}

std::string Sysfs::visible_parent(const PortId& id) const {
  const auto function = find_pci_function(device_folder(id));
  return function && has_rdma_device(function->folder / "physfn", devices_)
             ? link_name(function->folder / "physfn")
             : "";
}

std::string Sysfs::pci_kind(const std::string& address) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = pci_kinds_.find(address); known != pci_kinds_.end()) return known->second;
  }
  auto kind = files_.text(functions_ / address / "class");
  if (kind.empty()) return kind;
  kind += " " + read_pci_ids(files_, {functions_ / address});
  const std::scoped_lock lock(mutex_);
  return pci_kinds_[address] = kind;
}

std::vector<BareFunction> Sysfs::bare_functions() {
  constexpr std::string_view kNetworkClass = "0x02";
  std::set<std::string> with_rdma;
  for (const auto& device : devices()) with_rdma.insert(pci_address(device));
  std::vector<BareFunction> functions;
  for (const auto& address : list_folder(functions_)) {
    if (with_rdma.contains(address)) continue;
    auto kind = pci_kind(address);
    if (!kind.starts_with(kNetworkClass)) continue;
    const auto folder = functions_ / address;
    const bool has_netdev = std::ranges::any_of(
        list_folder(folder / "net"), [this](const auto& name) { return is_present(netdevs_ / name); });
    functions.push_back({printable(address), std::move(kind), link_name(folder / "driver"), has_netdev,
                         is_present(folder / "physfn")});
  }
  return functions;
}

void Sysfs::set_default_netdev(const std::string& netdev) {
  auto carriers = netdev.empty() ? std::vector<std::string>() : netdevs_below(netdevs_, netdev);
  const std::scoped_lock lock(mutex_);
  default_netdevs_ = std::move(carriers);
}

std::string Sysfs::state_text(const PortId& id, const char* file) {
  return files_.text(port_folder(id) / file, SysfsFiles::OnFailure::retry);
}

PortStatus Sysfs::status(const PortId& id) { return status_since(id, {}); }

PortStatus Sysfs::status_since(const PortId& id, const PortStatus& before) {
  const auto state = parse_port_state(state_text(id, "state"));
  if (before.active() && state == before.state) return before;
  return {.state = state, .physical_state = parse_physical_state(state_text(id, "phys_state"))};
}

Port Sysfs::describe(const PortId& id) {
  Port port = read_port(id, /*with_tables=*/true);
  const auto ip_address = ip_address_of(port.gids);

  const std::scoped_lock lock(mutex_);
  PortHistory& seen = history_[id];
  if (port.rate)
    seen.highest_rate =
        std::max(seen.highest_rate.value_or(Rate()), *port.rate * (1.0 / port.bond_members_up));
  // The route goes while the link is down, and the NIC is no more part of the fabric for that.
  if (port.status.active()) seen.carries_default_route = std::ranges::contains(default_netdevs_, port.netdev);
  if (ip_address) seen.last_ip_address = ip_address;
  // The device may have come back with another driver or netdev.
  counter_files_.erase(id);
  return port;
}

Port Sysfs::outline(const PortId& id) { return read_port(id, /*with_tables=*/false); }

Port Sysfs::locate(const PortId& id) {
  Port port{.id = id, .pci_address = pci_address(id.device)};
  port.cable = cable_of(files_, device_folder(id), port);
  return port;
}

std::optional<Traffic> Sysfs::cable_traffic(const Port& port, std::span<const Port> others) {
  auto sum = traffic(port);
  for (const auto& other : others) {
    const auto part = sum ? traffic(other) : std::nullopt;
    if (!part) return std::nullopt;
    sum->transmitted += part->transmitted;
    sum->received += part->received;
    sum->netdev_transmitted += part->netdev_transmitted;
    sum->netdev_received += part->netdev_received;
  }
  return sum;
}

Counters Sysfs::counters(const Port& port) { return counter_files(port)->counters(files_); }

PhysicalCounters Sysfs::physical_counters(const Port& port) {
  if (is_management(port.id)) return {};
  return read_physical_counters(files_, device_folder(port.id), netdevs_, port.netdev);
}

std::optional<Traffic> Sysfs::traffic(const Port& port) { return counter_files(port)->traffic(files_); }

uint64_t Sysfs::read_errors() const { return files_.errors(); }

DeviceRole Sysfs::role(const PortId& id) {
  const auto guid = files_.text(device_folder(id) / "node_guid");
  return {.zero_guid = !guid.empty() && guid.find_first_not_of("0:") == std::string::npos,
          .management = is_management(id)};
}

PortHistory Sysfs::history(const PortId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = history_.find(id);
  return found == history_.end() ? PortHistory{} : found->second;
}

std::filesystem::path Sysfs::device_folder(const PortId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = folder_names_.find(id.device);
  return devices_ / (found == folder_names_.end() ? id.device : found->second);
}

std::filesystem::path Sysfs::port_folder(const PortId& id) const {
  return device_folder(id) / "ports" / std::to_string(id.number);
}

Port Sysfs::read_port(const PortId& id, bool with_tables) {
  const auto device = device_folder(id);
  const auto folder = port_folder(id);
  Port port{.id = id, .status = status(id)};
  describe_device(files_, device, port);
  describe_link(files_, folder, port);
  if (with_tables) {
    port.gids = read_gids(files_, folder, port.link_layer);
    port.pkeys = read_pkeys(folder);
  }
  port.netdev = find_netdev(files_, device, port);
  if (port.link_layer == LinkLayer::ethernet) describe_ethernet(files_, netdevs_, device, port);
  return port;
}

bool Sysfs::is_management(const PortId& id) {
  // ConnectX-8 manages the planes of its port through a device of this name.
  if (id.device.starts_with("smi") && parse_number<int>(id.device.substr(3))) return true;
  // They are all physical InfiniBand functions, so other cards are spared the question.
  if (parse_link_layer(files_.text(port_folder(id) / "link_layer")) == LinkLayer::ethernet) return false;
  const auto function = find_pci_function(device_folder(id));
  if (!function || is_present(function->folder / "physfn")) return false;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = management_.find(function->folder); known != management_.end())
      return known->second;
  }
  const bool management = is_switch_management(files_, *function);
  const std::scoped_lock lock(mutex_);
  return management_[function->folder] = management;
}

std::shared_ptr<const CounterFiles> Sysfs::counter_files(const Port& port) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = counter_files_.find(port.id); known != counter_files_.end()) return known->second;
  }
  // IPoIB's traffic is in the port's own counters.
  const bool has_netdev = port.link_layer == LinkLayer::ethernet && !port.netdev.empty();
  const auto netdev = has_netdev ? std::optional(netdevs_ / port.netdev) : std::nullopt;
  const bool in_software = !find_pci_function(device_folder(port.id));
  // Each read of a management function's counters is a failing firmware command and a line in the kernel log.
  auto found = is_management(port.id)
                   ? std::make_shared<const CounterFiles>()
                   : std::make_shared<const CounterFiles>(port_folder(port.id), netdev, in_software);
  const std::scoped_lock lock(mutex_);
  return counter_files_[port.id] = std::move(found);
}

}  // namespace fabricprobe
