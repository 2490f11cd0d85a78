#pragma once

#include "exporter/core/messages/json_types.hpp"
#include "exporter/core/sweep/check_results.hpp"

namespace fabricprobe {

// What heat_map.js draws: a layer for each rail and kind of transfer, with one byte a cell, and words for the
// worst cells only. A few megabytes at most, however many hosts there are.
Json heat_map_data(const CheckResults& findings);

}  // namespace fabricprobe
