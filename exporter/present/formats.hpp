#pragma once

#include "exporter/present/present.hpp"

namespace fabricprobe {

void write_table(const Findings& findings, const Presentation& how, std::ostream& out);
// These two hold one link at a time.
void write_json(const Findings& findings, std::ostream& out);
void write_csv(const Findings& findings, std::ostream& out);
void write_html(const Findings& findings, std::ostream& out);

}  // namespace fabricprobe
