#pragma once

#include "exporter/report/node_status/exported_links.hpp"
#include "exporter/report/node_status/overview.hpp"
#include "exporter/serve/web/http_server.hpp"

namespace fabricprobe {

// What each URL answers. Nothing here waits for hardware or peers.
HttpResponse route(const HttpRequest& request, const Overview& overview, ExportedLinks& exported);

}  // namespace fabricprobe
