#include "exporter/config/hosts/topology.hpp"

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/config/hosts/lines.hpp"
#include "exporter/config/hosts/topology_builder.hpp"
#include "probe/base/names.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

enum class TopologyKey : uint8_t { switch_name, block_name, nodes, switches, link_speed, block_sizes };
constexpr auto names_of(TopologyKey) {
  return names("switchname", "blockname", "nodes", "switches", "linkspeed", "blocksizes");
}

using TopologyFields = EnumMap<TopologyKey, std::optional<std::string_view>>;

Result<TopologyFields> parse_topology_fields(std::string_view text) {
  const auto line = split_assignments(text);
  if (lower(line.head).starts_with("include")) {
    return error("Include is not supported; name the included file, or join the files into one");
  }
  if (!line.head.empty()) {
    return error("'{}' is not Key=Value; a line of topology.conf reads SwitchName=leaf1 Nodes=gpu[01-16]",
                 printable(line.head, 80));
  }
  TopologyFields fields;
  for (const auto& [name, value] : line.assignments) {
    const auto key = from_name<TopologyKey>(lower(name));
    if (!key) {
      return error(
          "unknown key '{}'; known are SwitchName, Switches, Nodes, LinkSpeed, BlockName, BlockSizes",
          printable(name, 80));
    }
    if (fields[*key]) return error("{} is given twice", printable(name));
    fields[*key] = value;
  }
  return fields;
}

// Only leaves matter here, but damage to the other fields shows a damaged file.
Result<void> check_unused_fields(const TopologyFields& fields) {
  for (const auto key : {TopologyKey::link_speed, TopologyKey::block_sizes}) {
    const auto value = fields[key].value_or("");
    if (value.find_first_not_of("0123456789, \t") != std::string_view::npos) {
      return error("LinkSpeed and BlockSizes take numbers, not '{}'", printable(value, 80));
    }
  }
  return {};
}

// Joins a line that ends in a backslash with those that continue it.
std::string join_continued(std::string_view first, LineReader& lines) {
  std::string text(first);
  while (text.ends_with('\\')) {
    text.pop_back();
    const auto next = lines.next_content();
    if (!next) break;
    text += next->text;
  }
  return text;
}

class TopologyConfParser {
 public:
  Result<void> add_line(std::string_view text) {
    const auto fields = parse_topology_fields(text);
    if (!fields) return pass_on(fields);
    if (auto checked = check_unused_fields(*fields); !checked) return checked;

    const auto switch_name = (*fields)[TopologyKey::switch_name];
    const auto block_name = (*fields)[TopologyKey::block_name];
    const auto nodes = (*fields)[TopologyKey::nodes].value_or("");
    has_switches_ |= switch_name.has_value();
    has_blocks_ |= block_name.has_value();
    if (has_switches_ && has_blocks_) return error("the file mixes SwitchName and BlockName; keep one kind");
    if (switch_name || block_name) {
      return builder_.add({.name = switch_name ? *switch_name : *block_name,
                           .nodes = nodes,
                           .children = (*fields)[TopologyKey::switches].value_or("")});
    }
    if ((*fields)[TopologyKey::block_sizes] && nodes.empty()) return {};
    return error("the line has no SwitchName or BlockName; to continue a line, end it with a backslash");
  }

  Topology finish() { return builder_.finish(); }

 private:
  TopologyBuilder builder_;
  bool has_switches_ = false;
  bool has_blocks_ = false;
};

}  // namespace

Result<Topology> Topology::parse(std::string_view text, std::string_view source) {
  TopologyConfParser parser;
  LineReader lines(text);
  while (const auto line = lines.next_content()) {
    const auto added = parser.add_line(join_continued(line->text, lines));
    if (!added) return error("{}:{}: {}", source, line->number, added.error());
  }
  return parser.finish();
}

std::optional<uint32_t> Topology::leaf_of(std::string_view node) const {
  const auto name = lower(node);
  if (const auto found = leaves_.find(name); found != leaves_.end()) return found->second;
  if (const auto found = leaves_.find(std::string(short_name(name))); found != leaves_.end()) {
    return found->second;
  }
  const auto found = leaves_by_short_name_.find(name);
  return found == leaves_by_short_name_.end() ? std::nullopt : found->second;
}

}  // namespace fabricprobe
