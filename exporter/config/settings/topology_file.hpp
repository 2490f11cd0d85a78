#pragma once

#include <filesystem>
#include <string_view>

#include "exporter/config/hosts/topology.hpp"

namespace fabricprobe {

// Slurm's topology.conf or topology.yaml, whichever the content is. `source` names the text in errors.
Result<Topology> parse_topology(std::string_view text, std::string_view source);
Result<Topology> read_topology(const std::filesystem::path& path);

}  // namespace fabricprobe
