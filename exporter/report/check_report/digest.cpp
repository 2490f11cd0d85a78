#include "exporter/report/check_report/digest.hpp"

#include <map>

#include "exporter/report/check_report/appendix.hpp"
#include "exporter/report/check_report/links.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// Room for a description that names two ports and a detail.
constexpr size_t kLongestFinding = 1024;

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Section capped(Section section, size_t limit) {
  section.left_out = section.entries.size() - std::min(limit, section.entries.size());
  section.entries.resize(section.entries.size() - section.left_out);
  return section;
}

Section suspects_section(const CheckResults& findings, Section section,
                         std::span<const CheckResults::Suspect> suspects) {
  for (const auto& [host, fault] : suspects) {
    auto finding = describe(fault);
    if (!fault.rail.empty() && !fault.cable) finding += ", rail " + fault.rail;
    section.entries.push_back({(fault.cable ? "seen from " : "") + printable(findings.hosts.at(host).name),
                               printable(finding, kLongestFinding), next_step(fault)});
  }
  return section;
}

// Of the failing links that are `wanted`, the worst.
Section links_section(const CheckResults& findings, Section section, size_t limit, auto wanted) {
  std::vector<const CheckResults::Link*> links;
  for (const auto& link : findings.links) {
    if (link.failed() && wanted(link)) links.push_back(&link);
  }
  section.left_out = links.size() - std::min(limit, links.size());
  keep_worst(links, limit);
  for (const auto* link : links) {
    const auto step = next_step(fault_of(findings, *link));
    // A run of links with the same next step says it once, at its end.
    if (!section.entries.empty() && section.entries.back().next_step == step)
      section.entries.back().next_step = {};
    section.entries.push_back({route_text(findings, *link), outcome_text(findings, *link), step});
  }
  return section;
}

Section unreachable_section(const CheckResults& findings) {
  Section section{.title = "Unreachable hosts"};
  for (const auto& host : findings.hosts) {
    if (host.unreachable.empty()) continue;
    section.entries.push_back({printable(host.name), printable(host.unreachable, kLongestFinding)});
  }
  return section;
}

using HostAndReason = std::pair<uint32_t, Reason>;

struct Gap {
  size_t links = 0;
  uint32_t detail = 0;  // the first
  bool details_differ = false;
};

// A link counts for the end that caused the skip, or else for the one that has more links unmeasured for that
// reason. So one busy host makes one entry and not one for each of its peers. The links of an unreachable
// host need no second mention.
std::map<HostAndReason, Gap> gaps_of(const CheckResults& findings) {
  const auto is_gap = [&](const CheckResults::Link& link) {
    return link.unmeasured() && findings.hosts.at(link.host).unreachable.empty() &&
           findings.hosts.at(link.peer).unreachable.empty();
  };
  std::map<HostAndReason, size_t> involved;
  for (const auto& link : findings.links) {
    if (!is_gap(link)) continue;
    ++involved[{link.host, *link.reason}];
    if (link.peer != link.host) ++involved[{link.peer, *link.reason}];
  }
  std::map<HostAndReason, Gap> gaps;
  for (const auto& link : findings.links) {
    if (!is_gap(link)) continue;
    const HostAndReason near{link.host, *link.reason};
    const HostAndReason far{link.peer, *link.reason};
    const bool names_peer = link.reason == Reason::peer_away || link.reason == Reason::peer_setup;
    const bool counts_for_peer =
        link.caused_by ? link.caused_by == Role::responder : names_peer || involved[far] > involved[near];
    auto& gap = gaps[counts_for_peer ? far : near];
    ++gap.links;
    if (gap.detail == 0) gap.detail = link.detail;
    if (findings.details.at(link.detail) != findings.details.at(gap.detail)) gap.details_differ = true;
  }
  return gaps;
}

Section unmeasured_section(const CheckResults& findings) {
  const auto gaps = gaps_of(findings);
  std::vector<std::pair<HostAndReason, Gap>> largest_first(gaps.begin(), gaps.end());
  std::ranges::stable_sort(largest_first, std::greater(), [](const auto& gap) { return gap.second.links; });
  Section section{.title = "Unmeasured"};
  for (const auto& host : findings.hosts) {
    if (host.none_chosen)
      section.entries.push_back({printable(host.name), "--devices matches none of its ports"});
  }
  for (const auto& [key, gap] : largest_first) {
    auto finding = fmt::format("{}, {}", name_of(key.second), counted(gap.links, "link"));
    if (const auto& detail = findings.details.at(gap.detail); !detail.empty()) {
      finding += (gap.details_differ ? ", such as: " : ": ") + printable(detail, kLongestFinding);
    }
    section.entries.push_back({printable(findings.hosts.at(key.first).name), finding});
  }
  return section;
}

Section missed_cables_section(const CheckResults& findings) {
  Section section{.title = "Unmeasured cables between switches"};
  for (const auto& cable : findings.directions_missed)
    section.entries.push_back({printable(cable, kLongestFinding), "no probe could be steered over it"});
  return section;
}

}  // namespace

Tally tally_of(const CheckResults& findings) {
  Tally tally;
  for (const auto& link : findings.links) {
    ++(link.passed() ? tally.passed : link.failed() ? tally.failed : tally.unmeasured);
    if (link.passed() && link.failed_attempts > 0) ++tally.passed_on_repeat;
  }
  for (const auto& host : findings.hosts) tally.unreachable_hosts += host.unreachable.empty() ? 0 : 1;
  return tally;
}

std::string_view headline_of(const CheckResults& findings) {
  return names("PASS", "FAIL", "INCOMPLETE").at(findings.exit_code());
}

std::string summary_of(const CheckResults& findings) {
  const auto tally = tally_of(findings);
  auto text = fmt::format("{} passed, {} failed, {} unmeasured in {}", counted(tally.passed, "link"),
                          tally.failed, tally.unmeasured, to_string(findings.took));
  if (tally.passed_on_repeat > 0) text += fmt::format("; {} passed only on a repeat", tally.passed_on_repeat);
  if (tally.unreachable_hosts > 0)
    text += fmt::format("; {} unreachable", counted(tally.unreachable_hosts, "host"));
  if (!findings.warnings.empty()) text += "; " + counted(findings.warnings.size(), "warning");
  if (findings.cable_directions > 0) {
    text += fmt::format("; covered {} of the {} directions of known cables between switches",
                        findings.directions_covered.size(), findings.cable_directions);
  } else if (findings.must_cover) {
    text += "; no cable between switches is known";
  }
  if (findings.interrupted) text += "; interrupted";
  return text;
}

std::vector<Section> sections_of(const CheckResults& findings, size_t limit) {
  const auto is_loopback = [](const CheckResults::Link& link) { return link.host == link.peer; };
  const auto is_unblamed = [](const CheckResults::Link& link) {
    return link.blame != Blame::local && link.blame != Blame::peer;
  };
  std::vector sections{
      suspects_section(findings, {.title = "Suspects, worst first"}, findings.suspects),
      suspects_section(findings, {.title = "Cables between switches"}, findings.cables),
      links_section(findings, {.title = "Failing loopbacks"}, limit, is_loopback),
      links_section(findings, {.title = "Failing links with no port to blame"}, limit, is_unblamed),
      capped(suspects_section(findings, {.title = "Warnings"}, findings.warnings), limit),
      capped(unreachable_section(findings), limit),
      capped(unmeasured_section(findings), limit),
      capped(missed_cables_section(findings), limit),
      capped(hardware_notes(findings), limit)};
  std::erase_if(sections, [](const Section& section) { return section.entries.empty(); });
  return sections;
}

}  // namespace fabricprobe
