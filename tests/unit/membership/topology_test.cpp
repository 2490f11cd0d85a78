#include "exporter/config/hosts/topology.hpp"

#include <gmock/gmock.h>

#include "tests/unit/membership/outcome.hpp"

namespace fabricprobe {
namespace {

// The files here name their leaves a, b and so on, in order.
std::string leaf_name(const Topology& topology, std::string_view node) {
  const auto leaf = topology.leaf_of(node);
  return leaf ? std::string(1, static_cast<char>('a' + *leaf)) : "none";
}

TEST(Topology, EverySpellingGivesTheSameLeaves) {
  const auto clean = Topology::parse("SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3,n4\n", "f").value();
  EXPECT_EQ(leaf_name(clean, "n2"), "a");
  EXPECT_EQ(leaf_name(clean, "n3"), "b");
  EXPECT_EQ(leaf_name(clean, "n5"), "none");

  for (const auto* text : {
           "SwitchName=top Switches=a,b\nSwitchName=a Nodes=n[1-2] LinkSpeed=400\nSwitchName=b Nodes=n[3-4]",
           "#\r\n\r\n SWITCHNAME = A\tnodes = N[1-2] # x=y\r\nswitchname=b NODES=n3, n4\r\n",
           "SwitchName=\"a\" Nodes=\"n1 n2\"\rNodes=n[3,4] SwitchName=b\rSwitchName=spare Nodes=\r",
           "SwitchName=a\\\n  Nodes=n[1-\\  # more\n2]\nSwitchName=b Nodes=n3,n\\\r\n4",
           "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockName=spare\nBlockSizes=2,4\n",
           "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[1-4]",
       }) {
    EXPECT_EQ(Topology::parse(text, "f"), clean) << text;
  }
}

TEST(Topology, FindsNodesByShortOrFullName) {
  const auto topology =
      Topology::parse("SwitchName=a Nodes=n1,n2.x,n3.x,192.0.2.1\nSwitchName=b Nodes=n3.y", "f").value();
  const TextCases cases{{"N1.x", "a"}, {"n2", "a"},    {"n2.x", "a"},      {"n2.y", "none"},
                        {"n3.y", "b"}, {"n3", "none"}, {"192.0.2.1", "a"}, {"192", "none"}};
  for (const auto& [node, leaf] : cases) EXPECT_EQ(leaf_name(topology, node), leaf) << node;
}

TEST(Topology, AnEmptyFileHasNoLeaves) { EXPECT_EQ(Topology::parse("# to come\n", "f"), Topology()); }

TEST(Topology, ErrorsGiveFileLineAndCause) {
  const TextCases cases{
      {"\r\nSwitchName=a Node=n1", "f:2: unknown key 'Node'"},
      {"n1", "f:1: 'n1' is not Key=Value"},
      {"Include leaves.conf", "f:1: Include is not supported"},
      {"SwitchName=a\n  Nodes=n1", "f:2: the line has no SwitchName"},
      {"SwitchName= Nodes=n1", "f:1: '' is not a name"},
      {"SwitchName=a Nodes n1", "f:1: 'a Nodes n1' is not a name"},
      {"SwitchName=a Nodes=n1 Nodes=n2", "f:1: Nodes is given twice"},
      {"SwitchName=a \\\nNodes=n1\nSwitchName=A", "f:3: 'a' is defined twice"},
      {"SwitchName=a Nodes=n1 Switches=b", "f:1: a switch has either"},
      {"SwitchName=a Switches=b[1-", "f:1: the brackets"},
      {"SwitchName=a\nBlockName=b", "f:2: the file mixes"},
      {"SwitchName=a LinkSpeed=fast", "f:1: LinkSpeed and BlockSizes take numbers"},
      {"SwitchName=a Nodes=\"n1", "f:1: '\"n1' is not a host name"},
      {"SwitchName=a Nodes=n[1-999999999]", "f:1: hostlist 'n[1-999999999]' names more than the limit"},
  };
  for (const auto& [text, message] : cases) {
    const auto topology = Topology::parse(text, "f");
    ASSERT_FALSE(topology) << text;
    EXPECT_THAT(topology.error(), testing::StartsWith(message));
  }
}

}  // namespace
}  // namespace fabricprobe
