#include <fmt/chrono.h>

#include <ranges>

#include "exporter/report/check_report/appendix.hpp"
#include "exporter/report/check_report/formats.hpp"
#include "exporter/report/check_report/heat_map.hpp"
#include "exporter/report/node_status/html.hpp"
#include "exporter/report/node_status/overview.hpp"
#include "exporter/report/node_status/table.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostEntriesOnPage = 40;
// Some 8 MB of text. All pairs of 64 nodes with eight rails and three operations have half as many.
constexpr size_t kMostReadingsOnPage = 200'000;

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

std::string preformatted(const std::string& lines) {
  std::string html;
  for (const auto line : std::views::split(lines, '\n')) html += escape_html(std::string_view(line)) + "\n";
  return html;
}

std::string readings_html(const CheckResults& findings, const Presentation& how) {
  if (findings.links.size() > kMostReadingsOnPage && !how.every_link)
    return fmt::format(
        "The {} readings are too many for a page. --all-links includes them, and --output FILE.csv has them "
        "too.",
        findings.links.size());
  std::string html;
  for_each_line_of_readings(findings, [&](const std::string& line) { html += escape_html(line) + "\n"; });
  return html;
}

}  // namespace

void write_html(const CheckResults& findings, const Presentation& how, std::ostream& out) {
  std::string sections;
  for (const auto& section : sections_of(findings, kMostEntriesOnPage)) sections += section_html(section);
  const auto began = fmt::gmtime(std::chrono::system_clock::to_time_t(findings.began));
  out << fmt::format(fmt::runtime(kPageTemplate), fmt::arg("style", stylesheet()),
                     fmt::arg("map_style", kHeatMapStyle), fmt::arg("headline", headline_of(findings)),
                     fmt::arg("tone", findings.exit_code() == 0 ? "good" : "bad"),
                     fmt::arg("summary", escape_html(summary_of(findings))),
                     fmt::arg("began", fmt::format("{:%F %T} UTC", began)), fmt::arg("sections", sections),
                     fmt::arg("version", version()), fmt::arg("command", escape_html(findings.command)),
                     fmt::arg("mark", pass_mark_text(findings)),
                     fmt::arg("hardware", preformatted(format_table(hardware_rows(findings)))),
                     fmt::arg("readings", readings_html(findings, how)),
                     fmt::arg("data", script_json(heat_map_data(findings))),
                     fmt::arg("script", kHeatMapScript));
}

}  // namespace fabricprobe
