#include "exporter/report/check_report/present.hpp"

#include "exporter/report/check_report/formats.hpp"

namespace fabricprobe {

void present(const CheckResults& findings, const Presentation& how, std::ostream& out) {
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
      write_html(findings, how, out);
      break;
  }
}

}  // namespace fabricprobe
