#include "probe/hardware/inventory.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

FoundPort examine(Sysfs& sysfs, const PortId& id, const Selector& select) {
  if (!select.matches(id.device, id.number))
    return {sysfs.locate(id), LeftOut::excluded, sysfs.visible_parent(id)};
  if (select.names(id.device, id.number)) return {sysfs.describe(id), std::nullopt, sysfs.visible_parent(id)};
  const auto role = sysfs.role(id);
  if (role.management) return {sysfs.outline(id), LeftOut::management};
  if (auto parent = sysfs.visible_parent(id); !parent.empty())
    return {sysfs.outline(id), LeftOut::virtual_function, std::move(parent)};

  FoundPort found{sysfs.describe(id)};
  // A RoCE function works without a GUID, and its IP address shows that someone set it up.
  if (found.port.virtual_function && role.zero_guid && !sysfs.history(id).last_ip_address) {
    found.left_out = LeftOut::virtual_function;
  }
  return found;
}

// Ports of one model and link layer. They are judged together, so that one that is slow or down stays
// with its siblings.
struct NicKind {
  std::vector<FoundPort*> ports;
  std::optional<Rate> highest_rate;
  bool ethernet = false;
  double pcie_capacity = 0;
};

std::vector<NicKind> group_by_kind(std::vector<FoundPort>& ports, const Sysfs& sysfs) {
  std::map<std::pair<std::string, std::optional<LinkLayer>>, size_t> positions;
  std::vector<NicKind> kinds;
  for (FoundPort& found : ports) {
    if (found.left_out) continue;
    const Port& port = found.port;
    const auto [position, is_new] = positions.try_emplace({port.model, port.link_layer}, kinds.size());
    if (is_new) kinds.push_back({.ethernet = port.link_layer == LinkLayer::ethernet});

    NicKind& kind = kinds[position->second];
    kind.ports.push_back(&found);
    kind.highest_rate = std::max(kind.highest_rate, sysfs.history(port.id).highest_rate);
    const auto pcie = port.pcie_capable.value_or(PcieLink{});
    kind.pcie_capacity = std::max(kind.pcie_capacity, pcie.gigatransfers * pcie.lanes);
  }
  return kinds;
}

bool is_front_end(const NicKind& kind, const std::vector<NicKind>& kinds) {
  const auto top_rate = std::ranges::max_element(kinds, {}, &NicKind::highest_rate)->highest_rate;
  if (!kind.ethernet || kind.highest_rate == top_rate) return false;

  size_t fastest_ports = 0;
  for (const NicKind& fastest : kinds) {
    if (fastest.highest_rate != top_rate) continue;
    // A bigger card than the fastest Ethernet one is the fabric having a bad day.
    if (fastest.ethernet && fastest.pcie_capacity > 0 && kind.pcie_capacity > fastest.pcie_capacity) {
      return false;
    }
    fastest_ports += fastest.ports.size();
  }
  return fastest_ports >= kind.ports.size();
}

void leave_out_front_end(std::vector<FoundPort>& ports, const Sysfs& sysfs, const Selector& select) {
  const auto kinds = group_by_kind(ports, sysfs);
  for (const NicKind& kind : kinds) {
    if (!is_front_end(kind, kinds)) continue;
    for (FoundPort* found : kind.ports) {
      const Port& port = found->port;
      const bool may_be_fast = port.status.active() && !port.rate;
      if (!may_be_fast && !select.names(port.id.device, port.id.number)) found->left_out = LeftOut::front_end;
    }
  }
}

// With one twin as the only other port, the two are more likely a fabric that carries everything.
void leave_out_default_route(std::vector<FoundPort>& ports, const Sysfs& sysfs, const Selector& select) {
  const auto routed = [&](const FoundPort& found) {
    return sysfs.history(found.port.id).carries_default_route;
  };
  for (auto& found : ports) {
    const Port& port = found.port;
    if (found.left_out || !routed(found) || select.names(port.id.device, port.id.number)) continue;
    int others = 0;
    for (const auto& other : ports) {
      const bool same_cable = !port.cable.empty() && other.port.cable == port.cable;
      if (!other.left_out && !routed(other) && !same_cable && sysfs.history(other.port.id).highest_rate)
        others += other.port.model == port.model ? 1 : 2;
    }
    if (others >= 2) found.left_out = LeftOut::front_end;
  }
}

void sort_by_rail(std::vector<FoundPort>& ports, const Sysfs& sysfs) {
  const auto place = [&](const Port& port) {
    const auto& pci = port.pci_address;
    const auto ip = pci.empty() ? sysfs.history(port.id).last_ip_address : std::nullopt;
    return std::tuple(pci.empty(), pci_order(pci), !ip, ip);
  };
  std::ranges::sort(ports, [&](const FoundPort& first, const FoundPort& second) {
    const Port& a = first.port;
    const Port& b = second.port;
    if (const auto order = place(a) <=> place(b); std::is_neq(order)) return std::is_lt(order);
    return a.id.device == b.id.device ? a.id.number < b.id.number : natural_less(a.id.device, b.id.device);
  });
}

}  // namespace

std::vector<FoundPort> examine_device(Sysfs& sysfs, const std::string& device, const Selector& select) {
  std::vector<FoundPort> ports;
  for (const PortId& id : sysfs.ports_of(device)) ports.push_back(examine(sysfs, id, select));
  return ports;
}

void arrange_ports(std::vector<FoundPort>& ports, const Sysfs& sysfs, const Selector& select) {
  leave_out_front_end(ports, sysfs, select);
  leave_out_default_route(ports, sysfs, select);
  sort_by_rail(ports, sysfs);
}

std::vector<Port> others_on_cable(const FoundPort& port, std::span<const FoundPort> ports) {
  const auto physical = [&](const FoundPort& found) -> const Port& {
    const auto parent = std::ranges::find_if(ports, [&](const FoundPort& other) {
      return !found.parent.empty() && other.port.pci_address == found.parent &&
             other.port.id.number == found.port.id.number;
    });
    return parent == ports.end() ? found.port : parent->port;
  };
  const Port& own = physical(port);
  std::vector<Port> others;
  for (const auto& other : ports) {
    const Port& theirs = physical(other);
    const bool shares = theirs.id == own.id || (!own.cable.empty() && theirs.cable == own.cable);
    if (shares && other.port.id != port.port.id && other.left_out != LeftOut::management)
      others.push_back(other.port);
  }
  return others;
}

}  // namespace fabricprobe
