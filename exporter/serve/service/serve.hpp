#pragma once

#include "exporter/host/setup/setup.hpp"

namespace fabricprobe {

// Runs the exporter until SIGTERM or SIGINT ends the process. Returns only if it cannot start.
Result<void> serve(const ConfigSource& source);

}  // namespace fabricprobe
