#pragma once

#include "exporter/session/station.hpp"

namespace fabricprobe {

// Runs the meeting for a task that this node initiates. The node has observed the results when it returns.
Async<std::vector<ProbeResult>> initiate(Station& station, Task task);

}  // namespace fabricprobe
