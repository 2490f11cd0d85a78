#pragma once

#include "exporter/report/node_status/overview.hpp"

namespace fabricprobe {

// This node at a glance, with no script and no outside assets. `peer` chooses the part of a long peer list.
std::string status_page(const Overview& overview, std::string_view peer);

}  // namespace fabricprobe
