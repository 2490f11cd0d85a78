#pragma once

#include "tests/sim/fleet.hpp"

namespace fabricprobe::sim {

// Carries out one of `asker`'s tasks as exporter/session does, with modelled messages and transfers. An
// exporter is told only what the real messages hold, as it was when they were sent.
Process perform(Fleet& fleet, Exporter& asker, const Task& task, std::vector<ProbeResult>& results);

}  // namespace fabricprobe::sim
