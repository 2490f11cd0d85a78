#include "exporter/membership/topology.hpp"

#include <algorithm>
#include <unordered_set>

#include "exporter/membership/host_name.hpp"
#include "exporter/membership/host_set.hpp"
#include "exporter/membership/hostlist.hpp"
#include "exporter/membership/lines.hpp"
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
  const auto switches = fields[TopologyKey::switches].value_or("");
  if (std::ranges::count(switches, '[') != std::ranges::count(switches, ']')) {
    return error("the brackets of '{}' do not match", printable(switches, 80));
  }
  if (!switches.empty() && !fields[TopologyKey::nodes].value_or("").empty()) {
    return error("a switch has either Nodes or Switches, not both");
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

}  // namespace

class Topology::Parser {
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
    if (switch_name || block_name) return add_switch(switch_name ? *switch_name : *block_name, nodes);
    if ((*fields)[TopologyKey::block_sizes] && nodes.empty()) return {};
    return error("the line has no SwitchName or BlockName; to continue a line, end it with a backslash");
  }

  Topology finish() { return std::move(topology_); }

 private:
  Result<void> add_switch(std::string_view written_name, std::string_view nodes) {
    const auto name = lower(written_name);
    if (name.empty() || name != printable(name) || name.find(' ') != std::string::npos) {
      return error("'{}' is not a name for a switch or block: one word of up to 255 ASCII characters",
                   printable(written_name, 80));
    }
    if (!switch_names_.insert(name).second) return error("'{}' is defined twice", name);
    if (switch_names_.size() > kMaxNodes) return error("more than the limit of {} switches", kMaxNodes);
    if (nodes.empty()) return {};

    // The set leaves out nodes that it has seen, so a node under several leaves keeps the first.
    const size_t known = nodes_.hosts().size();
    if (auto added = nodes_.add(nodes); !added) return added;
    const uint32_t leaf = leaf_count_++;
    for (size_t i = known; i < nodes_.hosts().size(); ++i) add_node(nodes_.hosts()[i], leaf);
    return {};
  }

  void add_node(const std::string& node, uint32_t leaf) {
    topology_.leaves_.emplace(node, leaf);
    const auto first_label = short_name(node);
    if (first_label == node) return;
    auto& by_short_name = topology_.leaves_by_short_name_.emplace(first_label, leaf).first->second;
    if (by_short_name != leaf) by_short_name.reset();
  }

  Topology topology_;
  HostSet nodes_;
  std::unordered_set<std::string> switch_names_;
  uint32_t leaf_count_ = 0;
  bool has_switches_ = false;
  bool has_blocks_ = false;
};

Result<Topology> Topology::parse(std::string_view text, std::string_view source) {
  Parser parser;
  LineReader lines(text);
  while (const auto line = lines.next_content()) {
    const auto added = parser.add_line(join_continued(line->text, lines));
    if (!added) return error("{}:{}: {}", source, line->number, added.error());
  }
  return parser.finish();
}

Result<Topology> Topology::read(const std::filesystem::path& path) {
  const auto text = read_text_file(path, kMaxNodeFileBytes);
  if (!text) return pass_on(text);
  return parse(*text, path.string());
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
