#pragma once

#include "exporter/sweep/findings.hpp"
#include "exporter/wire/json_types.hpp"

namespace fabricprobe {

// What heat_map.js draws: a layer for each rail and kind of transfer, with one byte a cell, and words for the
// worst cells only. A few megabytes at most, however many hosts there are.
Json heat_map_data(const Findings& findings);

}  // namespace fabricprobe
