#include "tests/sim/model.hpp"

#include <numeric>

#include "probe/base/text.hpp"

namespace fabricprobe::sim {
namespace {

constexpr std::string_view kNodePrefix = "gpu";

PortReport healthy_port(size_t rail, bool infiniband) {
  constexpr PcieLink kSlot{32, 16};
  return {.port = {.id = port_on(rail),
                   .status = {PortState::active, PhysicalState::link_up},
                   .link_layer = infiniband ? LinkLayer::infiniband : LinkLayer::ethernet,
                   .rate = kLineRate,
                   .mtu = 4096,
                   .model = "MT4129",
                   .pci_address = fmt::format("0000:{}a:00.0", rail),
                   .pcie = kSlot,
                   .pcie_capable = kSlot,
                   .numa_node = static_cast<int>(rail / kRailsPerSocket)},
          .subnet = infiniband ? "" : fmt::format("10.{}.0.0/16", rail)};
}

}  // namespace

std::vector<size_t> Dice::shuffled(size_t count) {
  std::vector<size_t> order(count);
  std::ranges::iota(order, 0);
  for (size_t i = count; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
  return order;
}

size_t node_named(const std::string& name) {
  return *parse_number<size_t>(std::string_view(name).substr(kNodePrefix.size()));
}

size_t rail_of(const PortId& port) { return port.device.back() - '0'; }

const PortId& port_on(size_t rail) {
  static const auto kPorts = [] {
    std::array<PortId, kRails> ports;
    for (size_t i = 0; i < kRails; ++i) ports[i].device = fmt::format("mlx5_{}", i);
    return ports;
  }();
  return kPorts[rail];
}

std::shared_ptr<const Cluster> make_cluster(const Model& model) {
  std::vector<std::string> names;
  std::string wiring;
  for (size_t i = 0; i < model.nodes; ++i) {
    names.push_back(fmt::format("{}{}", kNodePrefix, i));
    wiring += i % model.leaf_size() == 0 ? fmt::format("\nSwitchName=leaf{} Nodes=", model.leaf_of(i)) : ",";
    wiring += names.back();
  }
  return std::make_shared<Cluster>(Members(std::move(names)),
                                   model.topology ? Topology::parse(wiring, "model").value() : Topology());
}

void boot(Node& node, const Model& model, const std::shared_ptr<const Cluster>& cluster, size_t index,
          Time now) {
  const auto& name = cluster->members()[index];
  node.configure(
      {.membership = {cluster, index, name}, .label = name, .probe = {.spot_checks = model.spot_checks}},
      now);
  std::vector<PortReport> ports;
  ports.reserve(kRails);
  for (size_t rail = 0; rail < kRails; ++rail) {
    ports.push_back(healthy_port(rail, model.network == Network::infiniband));
    if (model.is_routed()) ports.back().subnet = fmt::format("10.{}.{}.0/24", rail, model.leaf_of(index));
  }
  node.update_ports({ports}, now);
}

}  // namespace fabricprobe::sim
