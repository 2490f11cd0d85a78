#pragma once

#include "exporter/report/node_status/overview.hpp"

namespace fabricprobe {

// The status page's heat map of peers by rail. So that neither its size nor its time on the loop grows with
// the cluster, it shows one part of a long list: the one with `wanted` in it, or else with this node.
std::string peer_map_html(const Overview& overview, std::string_view wanted);

bool has_several_pages_of_peers(const Node& node);
// Those that had a fault, were paused or did not answer, each with a link to its own page.
std::string unwell_peers_html(const Overview& overview);

}  // namespace fabricprobe
