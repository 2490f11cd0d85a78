#pragma once

#include "exporter/peer/meeting/prober.hpp"

namespace fabricprobe {

// Answers one caller until it hangs up.
Async<> respond(Prober& prober, Conversation& peer);

}  // namespace fabricprobe
