#include <ranges>

#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/report/fleet_status/fleet.hpp"

namespace fabricprobe {
namespace {

// Two lines each. With the headline and the lists below, they fill a terminal of 24 lines.
constexpr size_t kCausesOnScreen = 7;

std::string nodes_text(const std::vector<std::string>& nodes) {
  return nodes.size() == 1 ? nodes.front() : fmt::format("{} nodes, {}", nodes.size(), fold_hostlist(nodes));
}

std::string headline(const FleetStatus& fleet) {
  const auto word = names(fleet.causes.empty() ? "OK" : "WARNING", "FAULT", "UNKNOWN").at(fleet.exit_code());
  auto text = fmt::format("{}: {} of {} nodes ok", word, fleet.states[HealthState::ok], fleet.nodes);
  const auto add = [&](size_t count, std::string_view what) {
    text += count > 0 ? fmt::format(", {} {}", count, what) : "";
  };
  add(fleet.states[HealthState::fault], "with a fault");
  add(fleet.states[HealthState::warning], "with a warning");
  add(fleet.states[HealthState::unknown], "unknown");
  add(fleet.nodes - std::ranges::fold_left(fleet.states.items, size_t{0}, std::plus()), "unreachable");
  return text;
}

// All the nodes, and the commonest why.
void add_list(std::vector<std::string>& lines, std::string_view title,
              const FleetStatus::NodesByWhy& groups) {
  if (groups.empty()) return;
  const auto& why =
      std::ranges::max_element(groups, {}, [](const auto& group) { return group.second.size(); })->first;
  const auto nodes = groups | std::views::values | std::views::join | std::ranges::to<std::vector>();
  lines.push_back(fmt::format(
      "{}{}: {}", title, why.empty() ? "" : fmt::format(" ({}{})", groups.size() > 1 ? "mostly " : "", why),
      nodes_text(nodes)));
}

}  // namespace

std::string fleet_screen(const FleetStatus& fleet, size_t columns) {
  std::vector lines{headline(fleet)};
  for (const auto& cause : fleet.causes | std::views::take(kCausesOnScreen)) {
    const bool names_its_node = cause.nodes.size() == 1 && cause.summary.starts_with(cause.nodes.front());
    lines.push_back(fmt::format("{:8}{}{}", cause.drains ? "fault" : "warning", cause.summary,
                                names_its_node ? "" : "; on " + nodes_text(cause.nodes)));
    lines.push_back(fmt::format("{:8}next: {}", "", cause.next_step));
  }
  auto rest = fleet.causes | std::views::drop(kCausesOnScreen);
  for (const bool drains : {true, false}) {
    FleetStatus::NodesByWhy by_reason;
    for (const auto& cause : rest) {
      if (cause.drains == drains) by_reason[cause.reason].append_range(cause.nodes);
    }
    add_list(lines, drains ? "More faults" : "More warnings", by_reason);
  }
  if (!fleet.left_in_service.empty())
    lines.push_back("Left in service: " + nodes_text(fleet.left_in_service));
  add_list(lines, "Unreachable", fleet.unreachable);
  add_list(lines, "Unknown", fleet.unknown);
  add_list(lines, "Paused", fleet.paused);
  add_list(lines, "Not measured", fleet.unmeasured);

  bool is_cut = !rest.empty();
  std::string screen;
  for (auto& line : lines) {
    is_cut |= line.size() > columns;
    screen += line.size() > columns ? readable(line, columns - 3) + "...\n" : line + "\n";
  }
  return is_cut ? screen + "--format json has the rest.\n" : screen;
}

}  // namespace fabricprobe
