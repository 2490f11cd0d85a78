#include "exporter/config/settings/topology_file.hpp"

#include <gmock/gmock.h>

#include <map>

#include "tests/support/temp_dir.hpp"

namespace fabricprobe {
namespace {

// A letter for each of n1 to n8, the same for nodes that share a leaf, and a dot for one that is not placed.
std::string leaves_in(const std::string& text) {
  const auto topology = parse_topology(text, "f");
  if (!topology) return topology.error();
  std::map<uint32_t, char> letters;
  std::string result;
  for (int node = 1; node <= 8; ++node) {
    const auto leaf = topology->leaf_of(fmt::format("n{}", node));
    result += leaf ? letters.emplace(*leaf, 'a' + letters.size()).first->second : '.';
  }
  return result;
}

// `leaves` are like "s1 n[1-2]".
std::string yaml_topology(std::string_view kind, const std::vector<std::string>& leaves,
                          bool is_default = false) {
  const bool tree = kind == "tree";
  auto text = fmt::format("- topology: t\n  cluster_default: {}\n  {}:\n    {}s:\n", is_default, kind,
                          tree ? "switche" : kind);
  for (const auto& leaf : leaves) {
    const auto space = leaf.find(' ');
    text += fmt::format("    - {}: {}\n      nodes:{}\n", tree ? "switch" : kind, leaf.substr(0, space),
                        leaf.substr(space));
  }
  return text;
}

TEST(TopologyFile, EverySpellingGivesWhatTopologyConfGives) {
  const auto clean = Topology::parse("SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]", "f").value();
  const TempDir dir;
  for (
      const std::string& text : std::vector<std::string>{
          "\xEF\xBB\xBF# a: b\nSwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]",
          yaml_topology("tree", {"a n[1-2]", "b n3,n4", "spare ", "idle ''"}),
          "\xEF\xBB\xBF# a=b\r\n%YAML 1.2\r\n---\r\n" + yaml_topology("block", {"a N[1-2]", "b [n3, n4]"}) +
              "...\n",
          yaml_topology("ring", {"a n[1-2] # first", "b >-\n        n3,\n        n4"}),
          R"([{"tree": {"switches": [{"switch": "top", "children": "a,b"}, {"switch": "a", "nodes": "n[1-2]"},
               {"switch": "b", "children": "", "nodes": "n[3-4]", "newer": 1}]},
               "topology": "t", "flat": false, "block": {}, "newer": true}])",
          R"(- topology: t
  torus3d:
    toruses:
    - {name: a, dims: {x: 2, y: 1, z: 1}, nodes: "n[1-2]"}
    - name: b
      regions: [{anchor: {x: 0}, nodes: n3}, {anchor: {x: 1}, nodes: n4}])",
      }) {
    EXPECT_EQ(read_topology(dir.write("topology", text)), clean) << text;
  }
}

TEST(TopologyFile, FlatAndEmptyTopologiesPlaceNothing) {
  for (const auto* text :
       {"", "---\n", "[]", "- {topology: t, flat: true}", "- {topology: t, flat: {alpha_step_rank: true}}",
        "- {topology: t, tree: {switches: []}}", "- {topology: t, block: {block_sizes: [2]}}"}) {
    EXPECT_EQ(leaves_in(text), "........") << text;
  }
}

TEST(TopologyFile, EveryTopologyPlacesItsNodesAndHasItsOwnNames) {
  EXPECT_EQ(leaves_in("- {topology: t, cluster_default: true, flat: true}\n" +
                      yaml_topology("tree", {"s n[1-2]", "unknown n3"}) +
                      yaml_topology("tree", {"s n[4-5]"}) + yaml_topology("block", {"s n[6-7]"})),
            "aabccdd.");
}

TEST(TopologyFile, TheFirstDefaultWinsThenATreeThenTheFirst) {
  const std::vector<std::string> halves{"a n[1-4]", "b n[5-8]"};
  const std::vector<std::string> uneven{"a n[1-2]", "b n[3-6]"};
  EXPECT_EQ(leaves_in(yaml_topology("tree", halves) + yaml_topology("block", uneven, true)), "aabbbbcc");
  EXPECT_EQ(leaves_in(yaml_topology("block", uneven, true) + yaml_topology("tree", halves, true)),
            "aabbbbcc");
  EXPECT_EQ(leaves_in(yaml_topology("block", uneven) + yaml_topology("tree", halves)), "aaaabbbb");
  EXPECT_EQ(leaves_in(yaml_topology("tree", uneven) + yaml_topology("tree", halves)), "aabbbbcc");
}

TEST(TopologyFile, ARealLeafWinsOverACatchAllOfTheDefault) {
  const auto racks = yaml_topology("block", {"a n[3-4]", "b n[5-6]"});
  EXPECT_EQ(leaves_in(yaml_topology("tree", {"all n[1-8]"}, true) + racks), "aabbccaa");
  EXPECT_EQ(leaves_in(yaml_topology("tree", {"ib.unknown n[4-8]", "s n[1-3]"}, true) + racks), "aaabccdd");
  EXPECT_EQ(leaves_in(yaml_topology("tree", {"unknown n[1-8]"}, true) + yaml_topology("block", {"a n[3-4]"})),
            "aabbaaaa");
}

TEST(TopologyFile, ErrorsGiveFileLineAndCause) {
  const std::string head = "- topology: t\n  tree:\n    switches:\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"n1", "f:1: 'n1' is not Key=Value"},
      {"topology: t\nflat: true", "f:1: expected a list"},
      {"- n1", "f:1: expected 'key: value' entries"},
      {"- flat: true", "f:1: the entry has no 'topology: NAME'"},
      {"\n- topology: t", "f:2: topology 't' has no tree, block"},
      {"- topology: t\n  mesh: {a: b}", "f:2: mesh: unknown key; expected tree, block"},
      {"- topology: t\n  flat: true\n  cluster_default: maybe", "f:3: cluster_default: 'maybe' is neither"},
      {"- topology: t\n  tree:\n    switchs: [a]", "f:3: tree.switchs: unknown key; expected switches"},
      {head + "    - nodes: n1", "f:4: tree.switches: the entry has no 'switch: NAME'"},
      {head + "    - switch: a\n      node: n1",
       "f:5: tree.switches.node: unknown key; expected nodes or children"},
      {head + "    - switch: a\n    - switch: A", "f:5: tree.switches: 'a' is defined twice"},
      {head + "    - {switch: a, nodes: n1, children: b}", "f:4: tree.switches.nodes: a switch has either"},
      {head + "    - {switch: a, nodes: n[1-2]}", "f:4: not valid YAML"},
      {head + "    - switch: a\n  block: {blocks: [{block: b}]}",
       "f:5: block: topology 't' is a tree already"},
      {yaml_topology("ring", {"a n[2-1]"}), "f:6: ring.rings.nodes: in hostlist 'n[2-1]'"},
      {yaml_topology("tree", {"a n[1-40000]"}) + yaml_topology("tree", {"a m[1-40000]"}),
       "f:12: tree.switches.nodes: more than the limit of 65536 nodes"},
  };
  for (const auto& [text, message] : cases)
    EXPECT_THAT(leaves_in(text), testing::StartsWith(message)) << text;
}

}  // namespace
}  // namespace fabricprobe
