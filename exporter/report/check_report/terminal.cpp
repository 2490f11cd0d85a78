#include <span>

#include "exporter/report/check_report/digest.hpp"
#include "exporter/report/check_report/formats.hpp"
#include "exporter/report/check_report/links.hpp"
#include "exporter/report/check_report/matrix.hpp"
#include "exporter/report/check_report/paint.hpp"
#include "exporter/report/node_status/table.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostLinksUnasked = 48;
constexpr size_t kMostEntriesOnTerminal = 12;
// Aligning columns means holding the rows, so a long list goes in pages.
constexpr size_t kLinksPerPage = 1000;

std::vector<std::string> link_cells(const CheckResults& findings, const CheckResults::Link& link) {
  const auto sender = sender_of(link);
  const auto receiver = receiver_of(link);
  return {end_text(findings, sender),
          end_text(findings, receiver),
          printable(rail_of(findings, link)),
          fmt::format("{:->1},{:->1}", cell(port_at(findings, sender).numa_node),
                      cell(port_at(findings, receiver).numa_node)),
          kind_text(link.transfer),
          cell(bandwidth_of(link)),
          cell(expected_of(link)),
          cell(latency_of(link)),
          verdict_text(link) + (link.host == link.peer ? " (loopback)" : "")};
}

void write_link_list(const CheckResults& findings, std::ostream& out) {
  for (std::span rest(findings.links); !rest.empty();) {
    const auto page = rest.first(std::min(kLinksPerPage, rest.size()));
    rest = rest.subspan(page.size());
    std::vector<std::vector<std::string>> rows{
        {"SENDER", "RECEIVER", "RAIL", "NUMA", "OP", "MEASURED", "EXPECTED", "LATENCY", "VERDICT"}};
    for (const auto& link : page) rows.push_back(link_cells(findings, link));
    out << format_table(rows) << '\n';
  }
}

void write_section(const Section& section, const Presentation& how, std::ostream& out) {
  out << painted(section.title, Paint::heading, how) << '\n';
  for (const auto& entry : section.entries) {
    out << "  " << entry.subject << "  " << entry.finding << '\n';
    if (!entry.next_step.empty()) out << "    next: " << entry.next_step << '\n';
  }
  if (section.left_out > 0) out << "  and " << section.left_out << " more; --format json has them all\n";
  out << '\n';
}

}  // namespace

void write_table(const CheckResults& findings, const Presentation& how, std::ostream& out) {
  if (!findings.links.empty()) {
    write_matrix(findings, how, out);
    out << '\n';
  }
  if (how.every_link || findings.links.size() <= kMostLinksUnasked) write_link_list(findings, out);
  for (const auto& section : sections_of(findings, kMostEntriesOnTerminal)) write_section(section, how, out);
  const auto paint = std::array{Paint::good, Paint::bad, Paint::doubtful}.at(findings.exit_code());
  out << painted(headline_of(findings), paint, how) << ": " << summary_of(findings) << '\n';
}

}  // namespace fabricprobe
