#pragma once

#include "exporter/neighbor_reader/infiniband.hpp"

namespace fabricprobe {

// Adds the cables of `before` of which nothing is heard now.
void keep_last_answers(Neighbors& fresh, const Neighbors& before);

// Asks lldpd and the InfiniBand switches, and brings the file up to date.
Result<void> update_neighbors(const std::filesystem::path& file, const std::string& lldp_socket,
                              SwitchAsker& switches);

}  // namespace fabricprobe
