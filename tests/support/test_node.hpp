#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "exporter/core/node/node.hpp"

namespace fabricprobe {

// A healthy NDR port named mlx5_INDEX, in a PCIe slot that goes with its index.
inline PortReport healthy_port(int index) {
  return {.port = {.id = {fmt::format("mlx5_{}", index), 1},
                   .status = {PortState::active, PhysicalState::link_up},
                   .link_layer = LinkLayer::infiniband,
                   .rate = Rate::gigabits(400),
                   .lanes = 4,
                   .mtu = 4096,
                   .model = "ConnectX-7",
                   .pci_address = fmt::format("0000:{:02x}:00.0", 0x10 + index),
                   .pcie = PcieLink{32, 16},
                   .pcie_capable = PcieLink{32, 16}}};
}

inline void pull_cable(PortReport& report) {
  report.port.status = {PortState::down, PhysicalState::polling};
  report.port.rate.reset();
}

// A Node, with the hardware and the clock in the test's hands. Change `ports`, then call scan().
struct TestNode {
  TestNode(std::string node_name, std::string_view yaml, int port_count = 2) : name(std::move(node_name)) {
    for (int i = 0; i < port_count; ++i) ports.push_back(healthy_port(i));
    configure(yaml);
  }

  void configure(std::string_view yaml) {
    const auto config = parse_config(yaml, "config.yaml");
    if (!config) throw std::invalid_argument(config.error());
    Membership membership{.cluster = std::make_shared<Cluster>(Members(config->peers)), .name = name};
    membership.index = membership.cluster->members().find(name);
    node.configure({membership, name, config->slot, config->probe, config->ports_for(name)}, now);
  }

  TestNode& scan() {
    node.update_ports({ports, left_out, bare_functions, {"like the fabric"}}, now);
    return *this;
  }

  const NodeView& view() { return node.view(now); }

  // A greeting from a peer that has this node's ports as they should be.
  void meet_healthy(const std::string& peer) {
    TestNode healthy(peer, "", static_cast<int>(ports.size()));
    node.met(healthy.scan().view(), now);
  }

  // The probes of a scheduled WRITE to `peer`, after the two have greeted each other.
  std::vector<LinkProbe> plan(TestNode& peer, Task task = {.transfer = TransferKind()}) {
    node.met(peer.view(), now);
    peer.node.met(view(), peer.now);
    task.initiator = name;
    task.responder = peer.name;
    return plan_meeting(task, node.meeting_rules(now), view(), peer.view());
  }

  // Each as "mlx5_0:1 port_down".
  std::vector<std::string> faults() const {
    std::vector<std::string> texts;
    texts.reserve(node.faults().size());
    for (const auto& fault : node.faults()) texts.push_back(text_of(fault));
    return texts;
  }

  // The same for the warnings.
  std::vector<std::string> warnings() {
    node.review(now);
    std::vector<std::string> texts;
    for (const auto& finding : node.findings()) {
      if (finding.warning) texts.push_back(text_of(finding));
    }
    return texts;
  }

  static std::string text_of(const Fault& fault) {
    return fmt::format("{} {}", fault.port.device.empty() ? "unnamed" : to_string(fault.port),
                       name_of(fault.reason));
  }

  std::string name;
  Time now{1000h};
  std::vector<PortReport> ports;
  std::vector<PortList::Unwatched> left_out;
  std::vector<BareFunction> bare_functions;
  Node node{1};
};

// A complete transfer at `ratio` of what the probe expects.
inline Measurement transfer_at(const LinkProbe& probe, double ratio) {
  const auto& plan = *probe.spec().transfer;
  const uint64_t bytes = plan.messages * plan.message_bytes * probe.spec().path.flow_labels.size();
  return {.bytes = bytes, .elapsed = (*probe.result().expected * ratio).time_for(bytes), .complete = true};
}

}  // namespace fabricprobe
