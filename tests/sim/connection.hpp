#pragma once

#include "tests/sim/exporter.hpp"

namespace fabricprobe::sim {

// The two ends of a new control connection. It breaks when either exporter crashes. `check` is no exporter.
std::pair<std::shared_ptr<Conversation>, std::shared_ptr<Conversation>> connect(
    Dice& dice, std::shared_ptr<Exporter> caller, std::shared_ptr<Exporter> callee);

}  // namespace fabricprobe::sim
