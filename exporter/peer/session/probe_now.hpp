#pragma once

#include "exporter/peer/session/verbs_prober.hpp"

namespace fabricprobe {

// Measures every port of this node in both directions with the nearest idle peers, and waits for any
// diagnosis that follows. A port with a fault is measured until that clears or shows again. It waits out a
// quiet period, but not a job, and goes through a pause. Gives the ports that got no verdict.
Async<std::vector<PortId>> probe_now(VerbsProber& prober, Time limit);

}  // namespace fabricprobe
