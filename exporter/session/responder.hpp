#pragma once

#include "exporter/session/station.hpp"

namespace fabricprobe {

// Answers one caller until it hangs up.
Async<> respond(Station& station, Channel& channel);

}  // namespace fabricprobe
