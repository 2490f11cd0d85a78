#include "exporter/report/node_status/peer_map.hpp"

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/report/node_status/html.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kPeersOnPage = 128;
constexpr size_t kPeersInBand = 16;

struct MapColumn {
  std::string peer;
  std::vector<LinkRow> links;
};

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

std::string map_band(const Overview& overview, std::span<const MapColumn> columns) {
  std::string html = "<table class=map><thead><tr><th>";
  for (const auto& column : columns) html += fmt::format("<th><span>{}</span>", escape_html(column.peer));
  html += "<tbody>";
  for (const auto& port : overview.node.ports()) {
    html += fmt::format("\n<tr><th>rail {} <span class=faint>{}</span>", escape_html(port.view.rail),
                        escape_html(to_string(port.id())));
    for (const auto& column : columns) html += map_cell(overview, worst_link(column, port.id()));
  }
  return html + "</table>\n";
}

std::string map_navigation(const std::vector<std::string>& peers, size_t begin, size_t end) {
  const auto step = [&](size_t to, std::string_view text) {
    return fmt::format(" <a href=\"?peer={}\">{}</a>", escape_html(peers[to]), text);
  };
  return fmt::format("<form>Nodes {} to {} of {}{}{} <input name=peer placeholder=\"Go to a node\"></form>\n",
                     begin + 1, end, peers.size(), begin > 0 ? step(begin - 1, "Previous") : "",
                     end < peers.size() ? step(end, "Next") : "");
}

}  // namespace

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
    if (i != membership.index)
      columns.push_back({node.label_of(peers[i]), node.diagnosis().links().rows(peers[i], node.kinds())});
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
