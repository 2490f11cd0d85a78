#pragma once

#include <span>

#include "exporter/report/node_status/overview.hpp"

namespace fabricprobe {

// One scrape, in Prometheus's text format. An unknown value is absent, never 0.
std::string render_metrics(const Overview& overview, std::span<const LinkRow> links);

}  // namespace fabricprobe
