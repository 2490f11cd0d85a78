#include <algorithm>

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/config/settings/config.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {

PortsConfig Config::ports_for(std::string_view node, std::string_view alias) const {
  const auto name = standard_host(node).value_or(std::string(node));
  const auto other_name = standard_host(alias).value_or(name);
  PortsConfig result;
  const auto apply = [&](const PortRule& rule) {
    const auto is_this_node = [&](const std::string& listed) {
      return same_host(listed, name) || same_host(listed, other_name);
    };
    if (!rule.nodes.empty() && std::ranges::none_of(rule.nodes, is_this_node)) return;
    if (rule.select) result.select = *rule.select;
    if (rule.expected_count) result.expected_count = rule.expected_count;
    // The list has done its work, and can be long.
    result.rules.emplace_back(rule).nodes = std::vector<std::string>();
  };
  apply(ports);
  std::ranges::for_each(overrides, apply);
  return result;
}

PortSettings PortsConfig::settings_for(const PortId& port) const {
  PortSettings settings;
  const auto selected_rail = select.rail(port.device, port.number);
  if (selected_rail) settings.rail = std::to_string(*selected_rail);
  for (const auto& rule : rules) {
    if (rule.devices && !rule.devices->matches(port.device, port.number)) continue;
    // A rail field in `select` beats the rules before the one that set it.
    if (selected_rail && rule.select == select) settings.rail = std::to_string(*selected_rail);
    for (const auto& change : rule.changes) change(settings);
    if (auto rail = rule.rails.find(port)) settings.rail = std::move(*rail);
  }
  return settings;
}

}  // namespace fabricprobe
