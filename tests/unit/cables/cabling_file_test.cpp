#include <gmock/gmock.h>

#include "exporter/config/hosts/cabling.hpp"

namespace fabricprobe {
namespace {

using testing::HasSubstr;

std::string cables_in(const std::string& text) {
  const auto cables = parse_cabling(text, "c.csv");
  if (!cables) return cables.error();
  std::string all;
  for (const auto& cable : cables->cables)
    all += fmt::format("{} {} {};", cable.node, cable.device, to_string(cable.end));
  return all;
}

TEST(CablingFile, IsTheSameHoweverASpreadsheetSavesIt) {
  for (const auto* text : {
           "node,device,switch,switch_port\nn1,mlx5_0,leaf1,Eth1/7\n",
           "Cabling of hall 2;;;\r\n;;;\r\nNode;Device;Switch;Switch Port\r\nN1;MLX5_0;leaf1;Eth1/7\r\n\r\n",
           "note\tHostname\tNIC\tSwitch-Port\tLeaf\n\tn1\tmlx5_0\tEth1/7\tleaf1",
           "\"node\",\"device\",\"switch\",\"switch_port\",note\r n1 , mlx5_0,\"leaf1\",Eth1/7,\"two\rlines, "
           "\"\"quoted\"\"\"\r",
           "node,device,switch,switch_port\nHalle Süd "
           "1,,,\nn1,mlx5_0,leaf1,Eth1/7\nn1,mlx5_1,,\nn1,mlx5_0,leaf1,Eth1/7\n",
       })
    EXPECT_EQ(cables_in(text), "n1 mlx5_0 leaf1 port Eth1/7;") << text;
  EXPECT_EQ(cables_in("node,device,port,switch,switch port\nn1,mlx4_0,2,leaf1,7"),
            "n1 mlx4_0:2 leaf1 port 7;");
}

TEST(CablingFile, ErrorsGiveLineAndCause) {
  const std::string top = "node,device,switch,switch_port\nn1,mlx5_0,leaf1,1\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "c.csv:1: no column is headed 'node'"},
           {"Title\nnode,device,switch,port\n", "c.csv:2: no column is headed 'switch_port'"},
           {"node,nic,netdev,switch,switch_port\n", "c.csv:1: columns 2 and 3 could both be 'device'"},
           {"node,device,switch,switch_port\n", "c.csv:1: no cable"},
           {top + ",mlx5_1,leaf2,1", "c.csv:3: 'node' is empty; if cells are merged"},
           {top + "n1,mlx5_1,lea", "c.csv:3: 'switch_port' is empty"},
           {top + "n1,mlx5_0,leaf2,1", "c.csv:3: n1 mlx5_0 has another cable on line 2"},
           {top + "n2,mlx5_0,Leaf1,1", "c.csv:3: Leaf1 port 1 leads to n1 on line 2"},
           {top + "n2,mlx5_0,leaf1,2-Jan", "c.csv:3: the switch port '2-Jan' has become a date"},
           {top + "n2,mlx5_0,\"leaf1,2\nn3,mlx5_0,leaf1,3\n",
            "c.csv:2: a quote below this line is never closed"},
           {top + "n2,mlx5_0,\x1b[2J,2", "c.csv:3: 'switch' must be one line"},
           {top + "-oProxyCommand=x,mlx5_0,leaf1,2", "c.csv:3: "},
       })
    EXPECT_THAT(cables_in(text), HasSubstr(message));
}

TEST(SwitchPorts, SpellingIsNoDifference) {
  const SwitchPort seen{"LEAF1.hall.test", "Ethernet1/7", "0x0002c90300001234"};
  EXPECT_TRUE(is_same_switch({"leaf1"}, seen));
  EXPECT_TRUE(is_same_switch({"0002:c903:0000:1234"}, seen));
  EXPECT_TRUE(is_same_switch({"7050-a"}, {"7050-a.hall.test"}));
  EXPECT_TRUE(is_same_switch({"leaf1"}, {seen.id, "1", seen.id}));
  EXPECT_FALSE(is_same_switch({"0x0002c90300009999"}, {seen.id, "1", seen.id}));
  EXPECT_FALSE(is_same_switch({"leaf11"}, seen));
  EXPECT_FALSE(is_same_switch({"198.18.0.1"}, {"198.18.0.2"}));
  EXPECT_TRUE(may_be_same_port({.port = "Eth1/07"}, seen));
  EXPECT_TRUE(may_be_same_port({.port = "9"}, seen));
  EXPECT_FALSE(may_be_same_port({.port = "Eth1/70"}, seen));
}

}  // namespace
}  // namespace fabricprobe
