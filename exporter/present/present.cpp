#include "exporter/present/present.hpp"

#include "exporter/present/formats.hpp"

namespace fabricprobe {

void present(const Findings& findings, const Presentation& how, std::ostream& out) {
  switch (how.format) {
    case ReportFormat::table:
      write_table(findings, how, out);
      break;
    case ReportFormat::json:
      write_json(findings, out);
      break;
    case ReportFormat::csv:
      write_csv(findings, out);
      break;
    case ReportFormat::html:
      write_html(findings, out);
      break;
  }
}

}  // namespace fabricprobe
