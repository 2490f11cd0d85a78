#pragma once

#include "exporter/check/sweeper/remote.hpp"
#include "exporter/peer/channel/dialer.hpp"

namespace fabricprobe {

std::unique_ptr<Remote> running_exporter(Dialer& dialer, std::string host);

}  // namespace fabricprobe
