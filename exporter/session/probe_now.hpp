#pragma once

#include "exporter/session/station.hpp"

namespace fabricprobe {

// Measures every port of this node in both directions with the nearest idle peers, and waits for any
// diagnosis that follows. It waits out a quiet period, but not a job. Gives the ports that got no verdict.
Async<std::vector<PortId>> probe_now(Station& station, Time limit);

}  // namespace fabricprobe
