#include "exporter/report/node_status/status_page.hpp"

#include <fmt/format.h>

#include <numeric>

#include "exporter/core/verdict/expected_rate.hpp"
#include "exporter/report/node_status/health.hpp"
#include "exporter/report/node_status/html.hpp"
#include "exporter/report/node_status/peer_map.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostFaultsOnPage = 24;

constexpr std::string_view kStatusTemplate =
#include "embedded/report/node_status/status_page.html.inc"
    ;
constexpr std::string_view kStatusStyle =
#include "embedded/report/node_status/status_page.css.inc"
    ;

int failing_link_count(const Node& node, const LocalPort& port) {
  const auto by_blame = node.diagnosis().links().failing_links(port.id()).items;
  return std::reduce(by_blame.begin(), by_blame.end());
}

std::string headline_html(const Overview& overview, const Health& health) {
  const auto& node = overview.node;
  const auto counted = [](size_t count, std::string_view noun) {
    return fmt::format("<span class=bad>{} {}{}</span>", count, noun, count == 1 ? "" : "s");
  };
  if (health.state == HealthState::fault)
    return counted(std::ranges::count_if(health.findings, &Fault::drains), "fault");
  if (node.ports().empty()) return "<span class=faint>no ports</span>";
  if (health.state == HealthState::unknown) return "<span class=faint>unknown</span>";
  if (health.state == HealthState::warning) return counted(health.findings.size(), "warning");
  return node.paused() ? "<span class=faint>paused</span>" : "<span class=good>no faults</span>";
}

std::string schedule_text(const Overview& overview) {
  const auto& node = overview.node;
  const auto& membership = node.settings().membership;
  if (!membership.has_peers()) return "No peers";
  const auto partner = node.scheduler().next_partner(overview.now.wall);
  const std::string next = node.paused() ? "none while paused"
                           : partner     ? node.label_of(*partner)
                                         : "a stand-in";
  return fmt::format("{} nodes, one meeting every {}. Next partner: {}", membership.cluster->members().size(),
                     to_string(node.settings().slot), next);
}

std::string notices_html(const Overview& overview, const Health& health) {
  std::string html;
  const auto notice = [&](std::string_view title, std::string_view text) {
    html += fmt::format("<p class=notice><b>{}</b> {}</p>\n", title, escape_html(text));
  };
  if (const auto& pause = overview.pause)
    notice(fmt::format("Paused for another {}.", age_text(pause->until - overview.now.wall)), pause->reason);
  if (!overview.why_no_ports.empty()) notice("No ports to watch:", overview.why_no_ports);
  if (health.state == HealthState::unknown && overview.why_no_ports.empty())
    notice("Unknown:", health.summary);
  if (overview.list_differs) notice("The list of nodes differs", "from that of most peers.");
  return html;
}

std::string evidence_text(const Fault& fault, const Overview& overview) {
  const auto& evidence = fault.evidence;
  std::vector<std::string> parts{fmt::format("{} {} ago", fault.warning ? "First seen" : "Confirmed",
                                             age_text(overview.now.steady - fault.since))};
  if (!fault.peer.empty()) parts.push_back(fmt::format("blame: {}", name_of(fault.blame)));
  if (!evidence.peers.empty()) {
    std::vector<std::string> peers;
    peers.reserve(evidence.peers.size());
    for (const auto& peer : evidence.peers) peers.push_back(overview.node.label_of(peer));
    parts.push_back(
        fmt::format("{} probes failed with {}", operation_name(fault.transfer), fmt::join(peers, ", ")));
  }
  if (!evidence.flow_labels.empty())
    parts.push_back(fmt::format("flow labels {:#x}", fmt::join(evidence.flow_labels, ", ")));
  // Without rates, the summary has it.
  if (evidence.measured && evidence.expected && !evidence.detail.empty()) parts.push_back(evidence.detail);
  for (const auto& [counter, by] : evidence.counters_moved)
    parts.push_back(fmt::format("{} rose by {}", name_of(counter), by));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string faults_html(const Overview& overview, const std::vector<Fault>& faults) {
  if (faults.empty()) return "";
  std::string html = "<h2>Findings</h2>\n";
  for (const auto& fault : std::span(faults).first(std::min(faults.size(), kMostFaultsOnPage))) {
    html += fmt::format("<div class={0}><p>{0}: <b>{1}</b></p><p>Next: {2}</p><p class=faint>{3}</p></div>\n",
                        fault.drains() ? "fault" : "warning", escape_html(describe(fault)),
                        escape_html(next_step(fault)), escape_html(evidence_text(fault, overview)));
  }
  if (faults.size() > kMostFaultsOnPage)
    html += "<p>There are more: see <a href=\"api/v1/links?failing=true\">the failing links</a>.</p>\n";
  return html;
}

std::string problem_text(const Problem& problem) {
  return fmt::format("{}{}{}", name_of(problem.reason), problem.detail.empty() ? "" : ", ", problem.detail);
}

std::string latest_reading_text(const LocalPort& port, Time now) {
  constexpr EnumMap<Source, std::string_view> kSources{{"a transfer", "the job's traffic", "a spot check"}};
  const auto latest = port.latest_reading();
  if (const auto& loopback = port.statistics.loopback; !latest && loopback && loopback->ratio())
    return percent_text(*loopback->ratio()) + " in loopback, which leaves the cable out";
  if (!latest) return "not measured";
  return fmt::format("{} in {}, {} ago", percent_text(latest->ratio), kSources[latest->source],
                     age_text(now - latest->at));
}

std::string port_row(const Overview& overview, const LocalPort& local) {
  const auto& port = local.report.port;
  std::string html = "<tr>";
  const auto cell = [&](std::string_view text, bool bad = false) {
    html += fmt::format("<td{}>{}", bad ? " class=bad" : "", text.empty() ? "&ndash;" : escape_html(text));
  };
  const auto& faults = overview.node.faults();
  cell(to_string(port.id), std::ranges::contains(faults, port.id, &Fault::port));
  cell(local.view.rail);
  const std::string_view state = port.status.state ? name_of(*port.status.state) : "unknown";
  cell(local.present ? state
       : local.lent  ? "lent"
                     : "missing",
       !local.active() && local.expectation.level != Expected::no);
  auto rate = local.present && port.rate ? to_string(*port.rate) : "";
  if (const auto& capacity = local.view.capacity; capacity && port.rate && capacity->line_rate != port.rate)
    rate += fmt::format(" (expected {})", to_string(capacity->line_rate));
  if (const auto& capacity = local.view.capacity; capacity && is_pcie_bound(*capacity, *capacity))
    rate += fmt::format(" (PCIe carries {})", to_string(*capacity->pcie));
  cell(rate);
  for (const auto direction : {Direction::transmit, Direction::receive}) {
    const auto ratio = local.active() ? local.statistics.ratios[direction].median() : std::nullopt;
    cell(ratio ? percent_text(*ratio) : "", ratio && *ratio < overview.node.settings().probe.pass_ratio);
  }
  cell(latest_reading_text(local, overview.now.steady));
  const int failing = failing_link_count(overview.node, local);
  cell(std::to_string(failing), failing > 0);
  const auto why = overview.why_not_probed(local);
  const auto why_no_gpu = overview.why_gpu_not_probed(local);
  cell(why          ? "no: " + problem_text(*why)
       : why_no_gpu ? "not with GPU memory: " + problem_text(*why_no_gpu)
                    : "yes");
  cell(local.view.neighbor ? to_string(*local.view.neighbor) : "");
  return html + "\n";
}

std::string ports_html(const Overview& overview) {
  if (overview.node.ports().empty()) return "";
  std::string html =
      "<h2>Ports</h2>\n<table id=ports><thead><tr><th>Port<th>Rail<th>State<th>Rate<th>Transmit<th>Receive"
      "<th>Latest reading<th>Failing links<th>Probed<th>Cabled to<tbody>\n";
  for (const auto& port : overview.node.ports()) html += port_row(overview, port);
  return html + "</table>\n";
}

}  // namespace

std::string status_page(const Overview& overview, std::string_view peer) {
  const auto health = health_of(overview);
  return fmt::format(
      fmt::runtime(kStatusTemplate), fmt::arg("style", stylesheet()), fmt::arg("status_style", kStatusStyle),
      fmt::arg("node", escape_html(overview.node.settings().label)),
      fmt::arg("headline", headline_html(overview, health)),
      fmt::arg("schedule", escape_html(schedule_text(overview))),
      fmt::arg("notices", notices_html(overview, health)),
      fmt::arg("faults", faults_html(overview, health.findings)), fmt::arg("ports", ports_html(overview)),
      // A refresh would wipe what is being typed into the form.
      fmt::arg("refresh",
               has_several_pages_of_peers(overview.node) ? "" : "<meta http-equiv=refresh content=15>\n"),
      fmt::arg("peers", unwell_peers_html(overview)), fmt::arg("map", peer_map_html(overview, peer)),
      fmt::arg("version", version()));
}

}  // namespace fabricprobe
