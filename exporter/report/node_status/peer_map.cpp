#include "exporter/report/node_status/peer_map.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/report/node_status/html.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kPeersOnPage = 128;
constexpr size_t kPeersInBand = 16;

struct MapColumn {
  std::string peer;
  std::vector<LinkRow> links;
  const PeerState* state = nullptr;  // if it was not well
  bool wanted = false;
};

std::string peer_link(const Overview& overview, const std::string& peer) {
  return fmt::format("<a href=\"//{}/\">{}</a>", escape_html(with_port(peer, overview.web_port)),
                     escape_html(overview.node.label_of(peer)));
}

std::string_view absence_text(Reason reason) {
  return reason == Reason::peer_away ? "away" : name_of(reason);
}

std::optional<double> ratio_of(const LinkRow& link) {
  return link.bandwidth && link.expected ? std::optional(*link.bandwidth / *link.expected) : std::nullopt;
}

const LinkRow* worst_link(const MapColumn& column, const PortId& port) {
  const auto health = [](const LinkRow& link) {
    return std::tuple(!link.fault, !ratio_of(link), ratio_of(link), !link.pass);
  };
  const LinkRow* worst = nullptr;
  for (const auto& link : column.links) {
    if (link.link.port == port && (worst == nullptr || health(link) < health(*worst))) worst = &link;
  }
  return worst;
}

std::string link_tip(const LinkRow& link, const Now& now) {
  auto tip = fmt::format("{} to {}", operation_name(link.link.transfer), to_string(link.link.peer_port));
  if (ratio_of(link)) tip += fmt::format(": {} of {}", to_string(*link.bandwidth), to_string(*link.expected));
  if (link.latency) tip += ", round trip " + to_string(*link.latency);
  if (link.measured_at) tip += fmt::format(", {} ago", age_text(now.steady - *link.measured_at));
  if (link.fault)
    tip += fmt::format("; {}, blame: {}", name_of(link.fault->reason), name_of(link.fault->blame));
  return tip;
}

std::string map_cell(const Overview& overview, const LinkRow* link) {
  if (link == nullptr) return "<td class=none>";
  const auto ratio = ratio_of(*link);
  std::string_view tone = link->pass ? "pass" : "none";
  if (ratio && *ratio < overview.node.settings().probe.pass_ratio) tone = "low";
  if (link->fault) tone = "fail";
  std::string text = link->fault ? "&times;" : link->pass ? "ok" : "";
  // A link that has since gone dead keeps its last reading, which may be a good one.
  if (ratio && (!link->fault || link->fault->reason == Reason::slow)) text = percent_text(*ratio);
  return fmt::format("<td class={} title=\"{}\">{}", tone, escape_html(link_tip(*link, overview.now)), text);
}

// Old readings say nothing of a port that is down, or of a peer that takes no probes. And this node's own
// transfers do not show a peer that is slow to send.
std::string map_cell(const Overview& overview, const MapColumn& column, const LocalPort& port) {
  if (!port.active()) return "<td class=none>down";
  const auto* link = worst_link(column, port.id());
  if (column.state == nullptr) return map_cell(overview, link);
  if (const auto absence = column.state->absence)
    return fmt::format("<td class=none>{}", absence == Reason::paused ? "paused" : "away");
  const auto bad = std::ranges::find(column.state->ports, port.view.rail, &PeerState::BadPort::rail);
  if (bad == column.state->ports.end() || (link != nullptr && link->fault)) return map_cell(overview, link);
  return fmt::format("<td class=fail title=\"its {}\">peer", escape_html(bad->text));
}

std::string map_band(const Overview& overview, std::span<const MapColumn> columns) {
  std::string html = "<table class=map><thead><tr><th>";
  for (const auto& column : columns)
    html += fmt::format("<th{}>{}", column.wanted ? " id=wanted" : "", peer_link(overview, column.peer));
  html += "<tbody>";
  for (const auto& port : overview.node.ports()) {
    html += fmt::format("\n<tr><th>rail {} <span class=faint>{}</span>", escape_html(port.view.rail),
                        escape_html(to_string(port.id())));
    for (const auto& column : columns) html += map_cell(overview, column, port);
  }
  return html + "</table>\n";
}

std::string map_navigation(const std::vector<std::string>& peers, size_t begin, size_t end) {
  const auto step = [&](size_t to, std::string_view text) {
    return fmt::format(" <a href=\"?peer={}\">{}</a>", escape_html(peers[to]), text);
  };
  return fmt::format(
      "<form action=\"#wanted\">Nodes {} to {} of {}{}{} <input name=peer placeholder=\"Go to a "
      "node\"></form>\n",
      begin + 1, end, peers.size(), begin > 0 ? step(begin - 1, "Previous") : "",
      end < peers.size() ? step(end, "Next") : "");
}

}  // namespace

bool has_several_pages_of_peers(const Node& node) {
  return node.settings().membership.cluster->members().size() > kPeersOnPage;
}

std::string unwell_peers_html(const Overview& overview) {
  constexpr size_t kMostListed = 24;
  const auto& unwell = overview.node.unwell_peers();
  std::vector<const PeerStates::value_type*> peers;
  for (const auto& peer : unwell) peers.push_back(&peer);
  std::ranges::stable_partition(peers, [](const auto* peer) { return !peer->second.ports.empty(); });
  std::string html;
  for (const auto* peer : peers | std::views::take(kMostListed)) {
    const auto& [name, state] = *peer;
    std::vector<std::string> parts;
    parts.reserve(state.ports.size() + 1);
    for (const auto& port : state.ports) parts.push_back(port.text);
    if (state.absence) parts.emplace_back(absence_text(*state.absence));
    html += fmt::format(
        "<p class=peer>{}: <span class={}>{}</span> <span class=faint>as of {} ago</span></p>\n",
        peer_link(overview, name), state.ports.empty() ? "faint" : "bad",
        escape_html(fmt::format("{}", fmt::join(parts, "; "))), age_text(overview.now.steady - state.at));
  }
  if (peers.size() > kMostListed)
    html += fmt::format("<p>And {} more; 'fabricprobe status --all' has the whole fleet.</p>\n",
                        peers.size() - kMostListed);
  return html;
}

std::string peer_map_html(const Overview& overview, std::string_view wanted) {
  const auto& node = overview.node;
  const auto& membership = node.settings().membership;
  if (!membership.has_peers()) return "<p class=faint>None: this node probes its ports in loopback only.</p>";
  if (node.ports().empty()) return "<p class=faint>There is no port to reach them with.</p>";

  std::string html;
  const auto& peers = membership.cluster->members().names();
  size_t focus = *membership.index;
  if (!wanted.empty()) {
    const auto found = std::ranges::find_if(
        peers, [&](const auto& peer) { return peer == wanted || same_host(node.label_of(peer), wanted); });
    if (found == peers.end())
      html = fmt::format("<p class=bad>No node is named {}.</p>", escape_html(wanted));
    if (found != peers.end()) focus = found - peers.begin();
  }
  const size_t begin = focus - focus % kPeersOnPage;
  const size_t end = std::min(begin + kPeersOnPage, peers.size());
  if (peers.size() > kPeersOnPage) html += map_navigation(peers, begin, end);

  std::vector<MapColumn> columns;
  for (size_t i = begin; i < end; ++i) {
    if (i == membership.index) continue;
    const auto state = node.unwell_peers().find(peers[i]);
    columns.push_back({peers[i], node.diagnosis().links().rows(peers[i], node.kinds()),
                       state == node.unwell_peers().end() ? nullptr : &state->second, i == focus});
  }
  for (size_t i = 0; i < columns.size(); i += kPeersInBand)
    html += map_band(overview, std::span(columns).subspan(i, std::min(kPeersInBand, columns.size() - i)));
  return html +
         "<p class=legend><i class=pass></i>passes <i class=low></i>low, not confirmed <i "
         "class=fail></i>fails "
         "<i class=none></i>not measured</p>\n<p class=faint>Measured against expected, for the transfers "
         "that "
         "this node starts; a peer's page has the opposite ones. Point at a cell for more.</p>";
}

}  // namespace fabricprobe
