#pragma once

#include "exporter/report/check_report/present.hpp"

namespace fabricprobe {

void write_table(const CheckResults& findings, const Presentation& how, std::ostream& out);
// These two hold one link at a time.
void write_json(const CheckResults& findings, std::ostream& out);
void write_csv(const CheckResults& findings, std::ostream& out);
void write_html(const CheckResults& findings, const Presentation& how, std::ostream& out);

}  // namespace fabricprobe
