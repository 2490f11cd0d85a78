#pragma once

#include "exporter/report/check_report/present.hpp"

namespace fabricprobe {

// Senders by receivers for a terminal, with its legend. There must be at least one link.
void write_matrix(const CheckResults& findings, const Presentation& how, std::ostream& out);

}  // namespace fabricprobe
