// The part of Node that takes readings of the physical layer.

#include "exporter/core/node/node.hpp"

namespace fabricprobe {

void Node::sample_physical(const PortId& id, const PhysicalCounters& counters, Time now) {
  auto* port = ports_.find(id);
  if (port == nullptr) return;
  const auto& hardware = port->report.port;
  // Faster lanes have far more raw errors by design, so only ports of one model and rate are compared.
  std::vector<double> sibling_ratios;
  for (const auto& other : ports_.all()) {
    const auto ratio = other.conditions.physical().raw_bit_error_ratio();
    if (ratio && &other != port && other.active() && other.report.port.model == hardware.model &&
        other.report.port.rate == hardware.rate)
      sibling_ratios.push_back(*ratio);
  }
  port->conditions.update(counters, hardware.rate, std::move(sibling_ratios), now);
  collect_events(now, true);
}

}  // namespace fabricprobe
