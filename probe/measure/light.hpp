#pragma once

#include "probe/measure/measurement.hpp"
#include "probe/measure/work.hpp"

namespace fabricprobe {

// Round trips and full-MTU messages, both ways, on every flow label of `path`.
Measurement run_light_probe(const Wire& wire, const Path& path);

}  // namespace fabricprobe
