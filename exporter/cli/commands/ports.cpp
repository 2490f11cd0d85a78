#include "exporter/cli/commands/commands.hpp"

#include "exporter/host/ports/scanner.hpp"
#include "exporter/host/state/state_files.hpp"
#include "exporter/report/node_status/documents.hpp"
#include "exporter/report/node_status/table.hpp"

namespace fabricprobe {
namespace {

struct ShownPort {
  Port port;
  std::optional<LeftOut> left_out;
  std::string rail;
  std::optional<Gid> gid;
  std::optional<int> numa_node;
  Connection connection = Connection::direct;
  std::optional<GpuChoice> gpu;
  std::string absence;  // why nothing could be read of it

  // Why it is left out, or why it is watched but not probed.
  std::string note() const {
    static constexpr EnumMap<LeftOut, std::string_view> kWhy{
        {"not in ports.select", "a virtual function", "a front-end NIC", "an NVSwitch management function"}};
    if (left_out) return fmt::format("left out: {}", kWhy[*left_out]);
    if (!absence.empty()) return absence;
    if (const auto why = why_unsupported(port, connection)) return "not probed: " + *why;
    if (!port.status.active()) return "not probed: not active";
    if (!gid && port.link_layer == LinkLayer::ethernet) return "no usable GID";
    return {};
  }
};

Json json_of(const ShownPort& shown) {
  const auto& port = shown.port;
  const auto text = [](const std::string& value) { return value.empty() ? Json() : Json(value); };
  const auto pcie = [](const std::optional<PcieLink>& link) {
    return link ? Json{{"transfers_per_second", link->gigatransfers * 1e9}, {"lanes", link->lanes}} : Json();
  };
  Json json;
  json["device"] = port.id.device;
  json["port"] = port.id.number;
  json["state"] = port.status.state;
  json["physical_state"] = port.status.physical_state;
  json["link_layer"] = port.link_layer;
  json["rate_bytes_per_second"] = port.rate;
  json["mtu"] = port.mtu;
  json["lid"] = port.lid;
  json["rail"] = text(shown.rail);
  json["gid_index"] = shown.gid ? Json(shown.gid->index) : Json();
  json["gid"] = text(shown.gid ? to_string(shown.gid->address) : "");
  json["netdev"] = text(port.netdev);
  json["model"] = text(port.model);
  json["firmware"] = text(port.firmware);
  json["pci_address"] = text(port.pci_address);
  json["pcie"] = pcie(port.pcie);
  json["pcie_max"] = pcie(port.pcie_capable);
  json["numa_node"] = shown.numa_node;
  json["gpu"] = shown.gpu ? Json(shown.gpu->gpu) : Json();
  json["gpu_distance"] = shown.gpu ? Json(shown.gpu->distance) : Json();
  json["selected"] = !shown.left_out;
  json["left_out"] = shown.left_out;
  json["note"] = text(shown.note());
  return json;
}

std::vector<std::string> row_of(const ShownPort& shown) {
  const auto& port = shown.port;
  auto pcie = cell(port.pcie);
  if (port.pcie && port.pcie_capable && port.pcie != port.pcie_capable)
    pcie += " of " + cell(port.pcie_capable);
  return {to_string(port.id),
          cell(port.status.state),
          cell(port.link_layer),
          cell(port.rate),
          cell(port.mtu),
          shown.rail,
          shown.gid ? fmt::format("{} {}", shown.gid->index, to_string(shown.gid->address)) : "",
          pcie,
          cell(shown.numa_node),
          shown.gpu ? fmt::format("{} ({})", shown.gpu->gpu, name_of(shown.gpu->distance)) : "",
          port.firmware,
          shown.note()};
}

// The ports as the exporter sees them: with those that it remembers, and so on the same rails.
std::vector<ShownPort> ports_to_show(const Config& config, PortsConfig rules) {
  rules.with_gpus = true;
  const auto inventory = scan_once(config.sysfs_root, {.config = rules, .open_devices = false}).inventory;
  PortSet set;
  set.configure(rules, config.peers.size() + !config.peers_file.empty() + !config.peers_dns.empty(),
                config.probe.connection, Clock::now());
  set.update(inventory->list, Clock::now());
  set.restore(read_faults(config.state_dir, Now()).value_or(StoredState()), Clock::now());

  std::vector<ShownPort> shown;
  auto next = set.all().begin();
  const auto show_absent_ports = [&] {
    for (; next != set.all().end() && !next->present; ++next)
      shown.push_back(
          {.port = next->report.port, .rail = next->view.rail, .absence = next->lent ? "lent" : "missing"});
  };
  for (const auto& [port, left_out, parent] : inventory->found) {
    if (!left_out) show_absent_ports();
    const auto own = rules.settings_for(port.id);
    auto& row = shown.emplace_back(ShownPort{port, left_out, own.rail, choose_gid(port.gids, own.gid),
                                             own.numa_node ? own.numa_node : port.numa_node,
                                             config.probe.connection});
    if (left_out) continue;
    row.rail = next->view.rail;
    row.gpu = next->report.gpu;
    if (next->report.setup) row.absence = next->report.setup->detail;
    ++next;
  }
  show_absent_ports();
  return shown;
}

// This command must work with nothing but sysfs.
PortsConfig own_ports(Config config) {
  auto ports = find_own_ports(config);
  if (ports) return std::move(*ports);
  fmt::print(stderr, "fabricprobe: warning: {}; overrides go by this node's name alone\n", ports.error());
  config.set_peers({});
  return find_own_ports(config).value();
}

}  // namespace

Result<int> show_ports(const ConfigSource& source, Format format) {
  const auto config = source.read();
  if (!config) return pass_on(config);
  if (std::error_code ignored; !std::filesystem::is_directory(config->sysfs_root, ignored)) {
    return error("{} is not a folder", config->sysfs_root.string());
  }
  const auto declared_gpus = read_declared_gpus(*config);
  if (!declared_gpus) return pass_on(declared_gpus);
  auto ports = own_ports(*config);
  ports.declared_gpus = *declared_gpus;

  auto documents = Json::array();
  std::vector<std::vector<std::string>> rows{
      {"PORT", "STATE", "LINK", "RATE", "MTU", "RAIL", "GID", "PCIE", "NUMA", "GPU", "FIRMWARE", "NOTE"}};
  for (const auto& shown : ports_to_show(*config, ports)) {
    documents.push_back(json_of(shown));
    rows.push_back(row_of(shown));
  }
  if (format == Format::json) {
    fmt::print("{}\n", dump({{"ports", documents}}));
  } else {
    fmt::print("{}",
               documents.empty() ? Inventory().why_no_ports(config->sysfs_root) + "\n" : format_table(rows));
  }
  return 0;
}

}  // namespace fabricprobe
