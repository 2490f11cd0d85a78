#pragma once

#include <ostream>

#include "exporter/core/sweep/check_results.hpp"

namespace fabricprobe {

enum class ReportFormat : uint8_t { table, json, csv, html };
constexpr auto names_of(ReportFormat) { return names("table", "json", "csv", "html"); }

struct Presentation {
  ReportFormat format = ReportFormat::table;
  bool colour = false;
  size_t columns = 100;
  bool every_link = false;  // in the table and the page, however many there are
};

void present(const CheckResults& findings, const Presentation& how, std::ostream& out);

}  // namespace fabricprobe
