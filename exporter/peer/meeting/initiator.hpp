#pragma once

#include "exporter/peer/meeting/prober.hpp"

namespace fabricprobe {

// Runs the meeting for a task that this node initiates. The node has observed the results when it returns.
Async<std::vector<ProbeResult>> initiate(Prober& prober, Task task);

}  // namespace fabricprobe
