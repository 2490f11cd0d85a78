#include "probe/hardware/sysfs.hpp"

#include <algorithm>
#include <utility>

#include "probe/base/text.hpp"
#include "probe/hardware/address_tables.hpp"
#include "probe/hardware/attributes.hpp"
#include "probe/hardware/counter_files.hpp"
#include "probe/hardware/netdev.hpp"
#include "probe/hardware/pci.hpp"

namespace fabricprobe {
namespace {

void describe_device(SysfsFiles& files, const std::filesystem::path& folder, Port& port) {
  const auto function = find_pci_function(folder);
  const auto driver = function ? link_name(function->folder / "driver") : "";
  if (function) describe_pci(files, *function, port);
  port.transport = parse_transport(files.text(folder / "node_type"), driver);
  port.firmware = files.text(folder / "fw_ver");

  port.model = files.text(folder / "board_id");
  if (port.model.empty()) port.model = files.text(folder / "hca_type");
  if (port.model.empty() && function) port.model = read_pci_ids(files, *function);
  if (port.model.empty()) port.model = driver;
}

void describe_link(SysfsFiles& files, const std::filesystem::path& folder, Port& port) {
  port.link_layer = parse_link_layer(files.text(folder / "link_layer"));
  // A port that is not active keeps a stale rate and LID, or fails the read.
  if (!port.status.active()) {
    files.try_again(folder / "rate");
    return;
  }
  const auto rate = files.text(folder / "rate");
  port.rate = parse_port_rate(rate);
  port.lanes = parse_lanes(rate);
  port.fdr10 = rate.find("FDR10") != std::string::npos;
  // Some RoCE drivers report a LID too, which means nothing.
  if (port.link_layer == LinkLayer::ethernet) return;
  constexpr int kFirstMulticastLid = 0xc000;
  const auto lid = parse_integer(files.text(folder / "lid", SysfsFiles::OnFailure::retry));
  if (lid > 0 && lid < kFirstMulticastLid) port.lid = lid;
}

}  // namespace

Sysfs::Sysfs(std::filesystem::path root) : root_(std::move(root)) {}

std::vector<PortId> Sysfs::port_ids() {
  std::vector<PortId> ids;
  for (const auto& folder : list_folder(devices_)) {
    const auto device = printable(folder);
    if (device != folder) {
      const std::scoped_lock lock(mutex_);
      folder_names_[device] = folder;
    }
    for (const auto& name : list_folder(devices_ / folder / "ports")) {
      if (const auto number = parse_number<int>(name); number >= 0) ids.push_back({device, *number});
    }
  }
  return ids;
}

bool Sysfs::same_devices(std::span<const PortId> ids) const {
  std::set<std::string> known;
  std::set<std::string> present;
  for (const auto& id : ids) known.insert(id.device);
  for (const auto& folder : list_folder(devices_)) present.insert(printable(folder));
  return known == present;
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
  if (port.rate > seen.highest_rate) seen.highest_rate = port.rate;
  if (ip_address) seen.last_ip_address = ip_address;
  // The device may have come back with another driver or netdev.
  counter_files_.erase(id);
  return port;
}

Port Sysfs::outline(const PortId& id) { return read_port(id, /*with_tables=*/false); }

Counters Sysfs::counters(const Port& port) { return counter_files(port)->counters(files_); }

std::optional<Traffic> Sysfs::traffic(const Port& port) { return counter_files(port)->traffic(files_); }

uint64_t Sysfs::read_errors() const { return files_.errors(); }

DeviceRole Sysfs::role(const PortId& id) {
  const auto folder = device_folder(id);
  const auto function = find_pci_function(folder);
  const auto guid = files_.text(folder / "node_guid");
  return {.physical_function = function ? link_name(function->folder / "physfn") : "",
          .zero_guid = !guid.empty() && guid.find_first_not_of("0:") == std::string::npos,
          .management = is_management(id)};
}

PortHistory Sysfs::history(const PortId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = history_.find(id);
  return found == history_.end() ? PortHistory{} : found->second;
}

std::set<std::string> Sysfs::pci_addresses() const {
  std::set<std::string> addresses;
  for (const auto& device : list_folder(devices_)) {
    const auto function = find_pci_function(devices_ / device);
    if (function && !function->address.empty()) addresses.insert(function->address);
  }
  return addresses;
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
  if (port.link_layer == LinkLayer::ethernet) describe_ethernet(files_, netdevs_, port);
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
  const bool management = is_switch_management(*function);
  const std::scoped_lock lock(mutex_);
  return management_[function->folder] = management;
}

std::shared_ptr<const CounterFiles> Sysfs::counter_files(const Port& port) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = counter_files_.find(port.id); known != counter_files_.end()) return known->second;
  }
  const bool in_software = port.link_layer == LinkLayer::ethernet && !port.netdev.empty() &&
                           !find_pci_function(device_folder(port.id));
  const auto netdev = in_software ? std::optional(netdevs_ / port.netdev) : std::nullopt;
  // Each read of a management function's counters is a failing firmware command and a line in the kernel log.
  auto found = is_management(port.id) ? std::make_shared<const CounterFiles>()
                                      : std::make_shared<const CounterFiles>(port_folder(port.id), netdev);
  const std::scoped_lock lock(mutex_);
  return counter_files_[port.id] = std::move(found);
}

}  // namespace fabricprobe
