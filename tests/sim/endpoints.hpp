#pragma once

#include "tests/sim/fleet.hpp"

namespace fabricprobe::sim {

// One node's ends of probes over the modelled fabric.
std::unique_ptr<EndpointSet> model_endpoints(Fleet& fleet, size_t node, Role role);

}  // namespace fabricprobe::sim
