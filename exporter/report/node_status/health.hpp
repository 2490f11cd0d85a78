#pragma once

#include "exporter/report/node_status/overview.hpp"

namespace fabricprobe {

enum class HealthState : uint8_t { ok, warning, fault, unknown };
constexpr auto names_of(HealthState) { return names("ok", "warning", "fault", "unknown"); }

// What a node's findings come to. `status`, the page and the metrics all show this.
struct Health {
  HealthState state = HealthState::unknown;
  std::string summary;  // one line, which serves as a drain reason
  std::vector<Fault> findings;
};

// `unmeasured` are the ports that a probe on request could not measure.
Health health_of(const Overview& overview, std::span<const PortId> unmeasured = {});

}  // namespace fabricprobe
