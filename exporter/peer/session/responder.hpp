#pragma once

#include "exporter/peer/session/prober.hpp"

namespace fabricprobe {

// Answers one caller until it hangs up.
Async<> respond(Prober& prober, Channel& channel);

}  // namespace fabricprobe
