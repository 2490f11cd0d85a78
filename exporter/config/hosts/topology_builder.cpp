#include "exporter/config/hosts/topology_builder.hpp"

#include <algorithm>

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/config/hosts/hostlist.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {

Result<void> TopologyBuilder::add(const Switch& added) {
  // Only leaves matter here, but damage to the other switches shows a damaged file.
  if (std::ranges::count(added.children, '[') != std::ranges::count(added.children, ']')) {
    return error("the brackets of '{}' do not match", printable(added.children, 80));
  }
  if (!added.children.empty() && !added.nodes.empty()) {
    return error("a switch has either nodes or switches below it, not both");
  }
  const auto name = lower(added.name);
  if (name.empty() || name != printable(name) || name.contains(' ')) {
    return error("'{}' is not a name for a switch or block: one word of up to 255 ASCII characters",
                 printable(added.name, 80));
  }
  if (!names_.emplace(added.scope, name).second) return error("'{}' is defined twice", name);
  if (names_.size() > kMaxNodes) return error("more than the limit of {} switches", kMaxNodes);
  if (added.nodes.empty()) return {};

  // The set leaves out nodes that it has seen.
  const size_t known = nodes_.hosts().size();
  if (auto expanded = nodes_.add(added.nodes); !expanded) return expanded;
  const uint32_t leaf = leaf_count_++;
  for (size_t i = known; i < nodes_.hosts().size(); ++i) place(nodes_.hosts()[i], leaf);
  return {};
}

void TopologyBuilder::place(const std::string& node, uint32_t leaf) {
  topology_.leaves_.emplace(node, leaf);
  const auto first_label = short_name(node);
  if (first_label == node) return;
  auto& by_short_name = topology_.leaves_by_short_name_.emplace(first_label, leaf).first->second;
  if (by_short_name != leaf) by_short_name.reset();
}

}  // namespace fabricprobe
