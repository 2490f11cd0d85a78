#pragma once

#include "exporter/report/exported_links.hpp"
#include "exporter/report/overview.hpp"
#include "exporter/web/http_server.hpp"

namespace fabricprobe {

// What each URL answers. Nothing here waits for hardware or peers.
HttpResponse route(const HttpRequest& request, const Overview& overview, ExportedLinks& exported);

}  // namespace fabricprobe
