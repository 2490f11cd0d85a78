#include <fmt/chrono.h>

#include "exporter/report/check_report/digest.hpp"
#include "exporter/report/check_report/formats.hpp"
#include "exporter/report/check_report/heat_map.hpp"
#include "exporter/report/node_status/html.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostEntriesOnPage = 40;

constexpr std::string_view kPageTemplate =
#include "embedded/report/check_report/page.html.inc"
    ;
constexpr std::string_view kHeatMapStyle =
#include "embedded/report/check_report/heat_map.css.inc"
    ;
constexpr std::string_view kHeatMapScript =
#include "embedded/report/check_report/heat_map.js.inc"
    ;

std::string section_html(const Section& section) {
  auto html = fmt::format("<h2>{}</h2>\n<div class=list><table>\n", section.title);
  for (const auto& entry : section.entries) {
    html += fmt::format("<tr><td><b>{}</b> {}", escape_html(entry.subject), escape_html(entry.finding));
    if (!entry.next_step.empty())
      html += fmt::format("<p class=faint>Next: {}</p>", escape_html(entry.next_step));
    html += "</td></tr>\n";
  }
  html += "</table></div>\n";
  if (section.left_out > 0) {
    html += fmt::format("<p class=faint>And {} more; --format json has them all.</p>\n", section.left_out);
  }
  return html;
}

}  // namespace

void write_html(const CheckResults& findings, std::ostream& out) {
  std::string sections;
  for (const auto& section : sections_of(findings, kMostEntriesOnPage)) sections += section_html(section);
  const auto began = fmt::gmtime(std::chrono::system_clock::to_time_t(findings.began));
  out << fmt::format(fmt::runtime(kPageTemplate), fmt::arg("style", stylesheet()),
                     fmt::arg("map_style", kHeatMapStyle), fmt::arg("headline", headline_of(findings)),
                     fmt::arg("tone", findings.exit_code() == 0 ? "good" : "bad"),
                     fmt::arg("summary", escape_html(summary_of(findings))),
                     fmt::arg("began", fmt::format("{:%F %T} UTC", began)), fmt::arg("sections", sections),
                     fmt::arg("data", script_json(heat_map_data(findings))),
                     fmt::arg("script", kHeatMapScript));
}

}  // namespace fabricprobe
