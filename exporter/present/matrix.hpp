#pragma once

#include "exporter/present/present.hpp"

namespace fabricprobe {

// Senders by receivers for a terminal, with its legend. There must be at least one link.
void write_matrix(const Findings& findings, const Presentation& how, std::ostream& out);

}  // namespace fabricprobe
