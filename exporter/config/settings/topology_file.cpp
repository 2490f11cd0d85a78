#include "exporter/config/settings/topology_file.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/config/hosts/lines.hpp"
#include "exporter/config/hosts/topology_builder.hpp"
#include "exporter/config/settings/setting.hpp"

namespace fabricprobe {
namespace {

// The keys of one kind of topology, as in `tree: {switches: [{switch: NAME, nodes: HOSTLIST}]}`.
struct TopologyKind {
  std::string_view key;
  std::string_view list_key;
  std::string_view name_key;
};

// Those that say most about the switches come first. The fifth kind, `flat`, places no node.
constexpr std::array<TopologyKind, 4> kTopologyKinds{{
    {"tree", "switches", "switch"},
    {"block", "blocks", "block"},
    {"ring", "rings", "ring"},
    {"torus3d", "toruses", "name"},
}};

// A topology's only leaf may be a real one, but tells no node from another. A leaf like `fabric.unknown` is
// where generators put the nodes that they know nothing about.
enum class CatchAll : uint8_t { no, only_leaf, unknown };

// A switch, block, ring or torus of topology.yaml.
struct NodeGroup {
  Setting source;
  std::string name;
  std::string nodes;
  std::string children;
  size_t topology = 0;  // its place in the file
  size_t kind = 0;      // in kTopologyKinds
  bool in_default = false;
  CatchAll catch_all = CatchAll::no;

  // Of the groups that have a node, the lowest gets it.
  auto rank() const { return std::tuple(catch_all, !in_default, kind); }
};

// Nothing also for a key without a value, which is how generators write an empty switch.
std::optional<Setting> filled_entry(const Setting& map, std::string_view key) {
  for (auto& entry : map.entries()) {
    if (entry.yaml().key == key && (!entry.yaml().text.empty() || !entry.yaml().children.empty()))
      return entry;
  }
  return std::nullopt;
}

std::vector<Setting> items_at(const Setting& map, std::string_view key) {
  const auto list = filled_entry(map, key);
  return list ? list->items() : std::vector<Setting>();
}

std::string name_at(const Setting& map, std::string_view key) {
  const auto name = filled_entry(map, key);
  if (!name) map.fail(fmt::format("the entry has no '{}: NAME'", key));
  return name->text();
}

// One hostlist, or a list of them.
std::string hostlist_at(const Setting& map, std::string_view key) {
  std::string joined;
  if (const auto value = filled_entry(map, key)) {
    for (const auto& item : value->one_or_more()) joined += (joined.empty() ? "" : ",") + item.text();
  }
  return joined;
}

// Slurm gains keys with each release, so unknown ones pass. But where a map gave nothing, an unknown key is
// probably the misspelt one that should have.
void refuse_other_keys(const Setting& map, std::initializer_list<std::string_view> known,
                       std::string_view wanted) {
  for (const auto& entry : map.entries()) {
    if (!std::ranges::contains(known, entry.yaml().key))
      entry.fail(fmt::format("unknown key; expected {}", wanted));
  }
}

NodeGroup read_node_group(const Setting& entry, size_t kind) {
  const auto name_key = kTopologyKinds[kind].name_key;
  NodeGroup group{.source = filled_entry(entry, "nodes").value_or(entry),
                  .name = name_at(entry, name_key),
                  .nodes = hostlist_at(entry, "nodes"),
                  .children = hostlist_at(entry, "children"),
                  .kind = kind};
  for (const auto& region : items_at(entry, "regions")) {
    const auto nodes = hostlist_at(region, "nodes");
    if (nodes.empty()) refuse_other_keys(region, {"nodes", "anchor", "dims"}, "nodes");
    group.nodes += (group.nodes.empty() || nodes.empty() ? "" : ",") + nodes;
  }
  if (group.nodes.empty() && group.children.empty()) {
    refuse_other_keys(entry, {name_key, "nodes", "children", "regions", "dims", "placements"},
                      name_key == "switch" ? "nodes or children" : "nodes");
  }
  return group;
}

std::vector<NodeGroup> read_node_groups(const Setting& topology) {
  const auto name = name_at(topology, "topology");
  std::vector<NodeGroup> groups;
  bool has_kind = topology.yaml().find("flat") != nullptr;
  for (size_t kind = 0; kind < kTopologyKinds.size(); ++kind) {
    const auto& keys = kTopologyKinds[kind];
    has_kind |= topology.yaml().find(keys.key) != nullptr;
    const auto section = filled_entry(topology, keys.key);
    if (!section) continue;
    const auto entries = items_at(*section, keys.list_key);
    if (entries.empty()) {
      refuse_other_keys(*section, {keys.list_key, "block_sizes"}, keys.list_key);
    } else if (!groups.empty()) {
      section->fail(fmt::format("topology '{}' is a {} already; keep one kind", printable(name, 80),
                                kTopologyKinds[groups.front().kind].key));
    }
    for (const auto& entry : entries) groups.push_back(read_node_group(entry, kind));
  }
  if (groups.empty()) {
    constexpr std::string_view kKinds = "tree, block, ring, torus3d or flat";
    if (topology.yaml().find("flat") == nullptr) {
      refuse_other_keys(
          topology,
          {"topology", "cluster_default", "enable_one_node_select", "tree", "block", "ring", "torus3d"},
          kKinds);
    }
    if (!has_kind) topology.fail(fmt::format("topology '{}' has no {}", printable(name, 80), kKinds));
  }
  return groups;
}

void mark_catch_alls(std::span<NodeGroup> groups) {
  const auto leaves =
      std::ranges::count_if(groups, [](const NodeGroup& group) { return !group.nodes.empty(); });
  for (auto& group : groups) {
    if (leaves == 1) group.catch_all = CatchAll::only_leaf;
    if (lower(group.name).contains("unknown")) group.catch_all = CatchAll::unknown;
  }
}

Topology merge_topologies(const Setting& root) {
  std::vector<NodeGroup> all;
  bool default_seen = false;
  size_t position = 0;
  for (const auto& topology : root.items()) {
    auto groups = read_node_groups(topology);
    mark_catch_alls(groups);
    // As in Slurm, only the first that claims to be the default is.
    const auto claim = filled_entry(topology, "cluster_default");
    const bool is_default = claim && claim->boolean() && !std::exchange(default_seen, true);
    for (auto& group : groups) {
      group.topology = position;
      group.in_default = is_default;
      all.push_back(std::move(group));
    }
    ++position;
  }

  std::ranges::stable_sort(all, {}, &NodeGroup::rank);
  TopologyBuilder builder;
  for (const auto& group : all) {
    group.source.require(builder.add(
        {.name = group.name, .nodes = group.nodes, .children = group.children, .scope = group.topology}));
  }
  return builder.finish();
}

// topology.conf begins with Key=Value. YAML begins with a list, a document marker, a directive or `key:`.
bool looks_like_yaml(std::string_view text) {
  const auto first = LineReader(text).next_content();
  if (!first) return false;
  const auto line = trim(first->text);
  return line.find_first_of("-[{%") == 0 || line.find(':') < line.find('=');
}

}  // namespace

Result<Topology> parse_topology(std::string_view text, std::string_view source) {
  if (!looks_like_yaml(text)) return Topology::parse(text, source);
  try {
    const auto root = parse_yaml(text);
    const std::filesystem::path no_folder;
    return merge_topologies(Setting(root, no_folder));
  } catch (const ConfigError& failure) {
    return error("{}:{}: {}", source, failure.line, failure.what());
  }
}

Result<Topology> read_topology(const std::filesystem::path& path) {
  const auto text = read_text_file(path, kMaxNodeFileBytes);
  if (!text) return pass_on(text);
  return parse_topology(*text, path.string());
}

}  // namespace fabricprobe
