#pragma once

#include "exporter/report/node_status/overview.hpp"

namespace fabricprobe {

// The web port of every member and of this node, for Prometheus's HTTP service discovery.
std::string discovery_targets(const Overview& overview);

}  // namespace fabricprobe
