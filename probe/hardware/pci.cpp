#include "probe/hardware/pci.hpp"

#include <algorithm>

#include "probe/base/text.hpp"
#include "probe/hardware/attributes.hpp"

namespace fabricprobe {
namespace {

// Domain, bus, device and function, as in 0000:82:00.0.
bool is_pci_address(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef:.") == std::string_view::npos &&
         std::ranges::count(name, ':') == 2 && std::ranges::count(name, '.') == 1;
}

std::optional<PcieLink> read_pcie_link(SysfsFiles& files, const std::filesystem::path& folder,
                                       const std::string& which) {
  // Some hypervisors fail these reads.
  const auto read = [&](const char* name) {
    return files.text(folder / (which + name), SysfsFiles::OnFailure::ignore);
  };
  return parse_pcie_link(read("_link_speed"), read("_link_width"));
}

// Hypervisors give their bridges any link, often the slowest there is. Nobody builds one so far below the
// card's.
bool is_made_up(const PcieLink& bridge, const PcieLink& card) {
  return pcie_rate(bridge) < pcie_rate(card) * 0.2;
}

// Unknown unless a real bridge vouches for it, since a guess would make a healthy link look trained down.
std::optional<PcieLink> read_capable_link(SysfsFiles& files, const std::filesystem::path& folder,
                                          const std::optional<PcieLink>& trained) {
  constexpr int kQemuVendor = 0x1b36;
  const auto bridge = folder.parent_path();
  const auto card = read_pcie_link(files, folder, "max");
  const auto slot = read_pcie_link(files, bridge, "max");
  if (!card || !slot || parse_integer(files.text(bridge / "vendor")) == kQemuVendor) return std::nullopt;

  const PcieLink capable{.gigatransfers = std::min(card->gigatransfers, slot->gigatransfers),
                         .lanes = std::min(card->lanes, slot->lanes)};
  const bool contradicted =
      trained && (trained->gigatransfers > capable.gigatransfers || trained->lanes > capable.lanes);
  return contradicted ? std::nullopt : std::optional(capable);
}

// Behind a PCIe switch, the port's link is the switch's uplink if that holds it back.
void consider_uplinks(SysfsFiles& files, const std::filesystem::path& folder, Port& port) {
  // A switch is two bridges deep.
  for (auto hop = folder.parent_path().parent_path();
       port.pcie && port.pcie_capable && is_pci_address(hop.filename().native());
       hop = hop.parent_path().parent_path()) {
    const auto trained = read_pcie_link(files, hop, "current");
    const auto capable = read_capable_link(files, hop, trained);
    if (!trained || !capable || is_made_up(*capable, *port.pcie_capable)) continue;
    if (pcie_rate(*trained) >= pcie_rate(*port.pcie)) continue;
    port.pcie = trained;
    port.pcie_capable = capable;
  }
}

// A function without a driver carries nothing, and one with a netdev here is no pod's.
HiddenFunctions find_hidden_functions(SysfsFiles& files, const std::filesystem::path& folder,
                                      const std::filesystem::path& devices) {
  auto hidden = HiddenFunctions::none;
  const int count = parse_integer(files.text(folder / "sriov_numvfs")).value_or(0);
  for (int i = 0; i < count; ++i) {
    const auto function = folder / fmt::format("virtfn{}", i);
    const auto driver = link_name(function / "driver");
    if (!is_present(function) || driver.contains("vfio")) return HiddenFunctions::in_virtual_machines;
    if (!driver.empty() && !has_rdma_device(function, devices) && list_folder(function / "net").empty())
      hidden = HiddenFunctions::in_pods;
  }
  return hidden;
}

// For a copy of sysfs in which the links have become folders.
std::string address_in_uevent(const std::filesystem::path& folder) {
  constexpr std::string_view kKey = "PCI_SLOT_NAME=";
  const auto uevent = read_bytes(folder / "uevent");
  for (const auto line : split(uevent, "\n")) {
    if (line.starts_with(kKey)) return printable(line.substr(kKey.size()));
  }
  return {};
}

}  // namespace

std::optional<PciFunction> find_pci_function(const std::filesystem::path& device_folder) {
  // `parent` names the netdev under a software device, whose PCI function older kernels link as its own.
  if (is_present(device_folder / "parent")) return std::nullopt;

  std::error_code ignored;
  const auto link = device_folder / "device";
  const auto target = std::filesystem::read_symlink(link, ignored);
  // Upwards, because a subfunction sits below its PCI function.
  for (auto folder = std::filesystem::weakly_canonical(device_folder / target, ignored);
       folder.has_relative_path(); folder = folder.parent_path()) {
    if (is_pci_address(folder.filename().native())) return PciFunction{folder, folder.filename()};
  }
  return is_present(link) ? std::optional(PciFunction{.folder = link}) : std::nullopt;
}

bool has_rdma_device(const std::filesystem::path& function, const std::filesystem::path& devices) {
  return std::ranges::any_of(list_folder(function / "infiniband"),
                             [&](const auto& name) { return is_present(devices / name); });
}

void describe_pci(SysfsFiles& files, const PciFunction& function, const std::filesystem::path& devices,
                  Port& port) {
  const auto& folder = function.folder;
  port.pci_address = function.address.empty() ? address_in_uevent(folder) : function.address;
  if (const auto node = parse_integer(files.text(folder / "numa_node")); node >= 0) port.numa_node = node;
  port.virtual_function = is_present(folder / "physfn");
  // A virtual function has no link of its own.
  if (port.virtual_function) return;
  port.pcie = read_pcie_link(files, folder, "current");
  port.pcie_capable = read_capable_link(files, folder, port.pcie);
  if (port.pcie_capable &&
      is_made_up(*port.pcie_capable, read_pcie_link(files, folder, "max").value_or(PcieLink())))
    port.pcie_capable.reset();
  consider_uplinks(files, folder, port);
  port.hidden_functions = find_hidden_functions(files, folder, devices);
}

std::vector<PcieLink> read_capable_path(SysfsFiles& files, const std::filesystem::path& folder) {
  std::vector<PcieLink> links;
  for (auto hop = folder; is_pci_address(hop.filename().native()); hop = hop.parent_path().parent_path()) {
    if (const auto link = read_capable_link(files, hop, read_pcie_link(files, hop, "current")))
      links.push_back(*link);
  }
  return links;
}

std::string read_pci_ids(SysfsFiles& files, const PciFunction& function) {
  const auto vendor = parse_integer(files.text(function.folder / "vendor"));
  const auto device = parse_integer(files.text(function.folder / "device"));
  return vendor && device ? fmt::format("{:04x}:{:04x}", *vendor, *device) : "";
}

bool is_switch_management(SysfsFiles& files, const PciFunction& function) {
  // The bridge to the NVSwitches is several functions on two PCIe lanes, which could feed no fabric port.
  const auto card = read_pcie_link(files, function.folder, "max");
  const auto second_function = function.address.substr(0, function.address.rfind('.')) + ".1";
  if (card && card->lanes <= 2 && is_present(function.folder.parent_path() / second_function)) return true;
  // The mark by which Fabric Manager itself finds them, in the Vital Product Data. Only root may read that.
  return read_bytes(function.folder / "vpd").contains("SW_MNG");
}

}  // namespace fabricprobe
