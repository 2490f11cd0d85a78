#include "exporter/neighbor_reader/reader.hpp"

#include <gmock/gmock.h>

#include "exporter/neighbor_reader/lldp.hpp"
#include "tests/support/temp_dir.hpp"

namespace fabricprobe {
namespace {

std::string lldp_neighbor(std::string_view netdev, std::string_view name) {
  return fmt::format(
      R"({{"name":"{}","via":"LLDP","chassis":[{{"id":[{{"value":"02:00"}}],"name":[{{"value":"{}"}}]}}],)"
      R"("port":[{{"id":[{{"type":"mac","value":"02:01"}}],"descr":[{{"value":"swp3"}}]}}]}})",
      netdev, name);
}

TEST(Lldp, GivesOneFarEndForEachCableAsPlainText) {
  const auto cables =
      parse_lldp(fmt::format(R"({{"lldp":[{{"interface":[{},{},{},{}]}}]}})", lldp_neighbor("a", "leaf\\n1"),
                             lldp_neighbor("b", ""), lldp_neighbor("hub", "x"), lldp_neighbor("hub", "y")));
  EXPECT_THAT(cables.value(), testing::ElementsAre(SeenCable{"a", {"leaf?1", "swp3", "02:00"}},
                                                   SeenCable{"b", {"02:00", "swp3", "02:00"}}));
  EXPECT_TRUE(parse_lldp(R"({"lldp":[{}]})").value().empty());
  EXPECT_FALSE(parse_lldp("{"));
}

TEST(InfiniBand, SwitchGoesByItsNameOrElseItsGuid) {
  EXPECT_EQ(switch_name("MF0;leaf1:MQM9700/U1", "0x1"), "leaf1");
  EXPECT_EQ(switch_name("Rack 3 leaf", "0x1"), "Rack 3 leaf");
  EXPECT_EQ(switch_name("Quantum-2 Mellanox Technologies", "0x1"), "0x1");
}

TEST(InfiniBand, SwitchThatRefusesIsAskedLessAndLessOften) {
  std::vector<int> asked;
  int minute = 0;
  SwitchAsker switches(2min, [&](const PortId&) -> Result<SwitchPort> {
    asked.push_back(minute);
    return error("refused");
  });
  for (; minute < 100; ++minute)
    EXPECT_THAT(switches.look({{"mlx5_0"}}, Time(1h) + minute * 1min).troubles,
                testing::ElementsAre("mlx5_0:1: refused"));
  EXPECT_THAT(asked, testing::ElementsAre(0, 2, 6, 14, 30, 62));
}

TEST(NeighborsFile, KeepsTheLastAnswerButNotAsCurrent) {
  const TempDir folder;
  const auto file = folder.path() / "neighbors.json";
  const WallTime now(1000h);
  Neighbors neighbors{{{"a", {"leaf1", "1"}}}};
  keep_last_answers(neighbors, {{{"a", {"leaf9", "1"}}, {"b", {"leaf2", "1"}}}});
  ASSERT_TRUE(write_neighbors(file, neighbors, now));
  EXPECT_THAT(read_neighbors(file, now).value().cables,
              testing::ElementsAre(SeenCable{"a", {"leaf1", "1"}}, SeenCable{"b", {"leaf2", "1"}, false}));
  EXPECT_FALSE(read_neighbors(file, now + 6min).value().cables[0].current);
}

}  // namespace
}  // namespace fabricprobe
