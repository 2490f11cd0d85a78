// The part of Node that knows of cables and switches.

#include <ranges>

#include "exporter/core/node/node.hpp"

namespace fabricprobe {

void Node::update_neighbors(Neighbors neighbors, Time now) {
  if (wiring_.set_seen(std::move(neighbors.cables))) ports_changed(now);
  const auto devices = leaves_to_read();
  std::erase_if(leaves_,
                [&](const auto& leaf) { return !std::ranges::contains(devices, to_string(leaf.first)); });
  for (const auto& port : ports_.all()) {
    const auto device = to_string(port.id());
    if (!std::ranges::contains(devices, device)) continue;
    const auto is_its = [&](const SeenUplink& uplink) { return uplink.current && uplink.device == device; };
    leaves_[port.id()].update(neighbors.uplinks | std::views::filter(is_its) | std::ranges::to<std::vector>(),
                              now);
  }
}

std::vector<std::string> Node::leaves_to_read() const {
  std::vector<std::string> devices;
  std::set<uint32_t> leaves;
  for (const auto& port : ports_.all()) {
    if (election_.reads(port) && leaves.insert(*port.view.leaf).second)
      devices.push_back(to_string(port.id()));
  }
  return devices;
}

void Node::traced(const PortId& id, const Hops& hops) {
  auto* port = ports_.find(id);
  if (port == nullptr || hops.empty() || hops.front().empty()) return;
  port->view.gateway = hops.front();
  std::ranges::find(view_.ports, id, &PortView::id)->gateway = hops.front();
}

void Node::add_cable_tasks(std::vector<Task>& tasks, Time now) {
  diagnosis_.cables().launch_routine(now, last_task_id_, tasks);
  if (auto greeting = election_.due(settings_.membership, ports_.all(), wiring_, settings_.slot, now)) {
    election_.launched(greeting->id = ++last_task_id_);
    tasks.push_back(std::move(*greeting));
  }
}

void Node::review_wiring(Time now) {
  auto cluster = wiring_.review(ports_.all(), now);
  if (!cluster) return;
  settings_.membership.cluster = std::move(cluster);
  diagnosis_.configure(settings_.membership, settings_.slot, settings_.probe.cross_rail);
}

// Rails that share their spines can show one cable through several ports.
std::vector<Fault> Node::standing_cable_faults() const {
  auto found = diagnosis_.cables().findings();
  for (const auto& port : ports_.all()) {
    const auto leaf = leaves_.find(port.id());
    if (leaf == leaves_.end()) continue;
    for (auto& fault : leaf->second.findings()) {
      fault.port = port.id();
      fault.rail = port.view.rail;
      found.push_back(std::move(fault));
    }
  }
  std::set<std::string> cables;
  std::erase_if(found, [&](const Fault& fault) { return !cables.insert(fault.cable->id).second; });
  return found;
}

}  // namespace fabricprobe
