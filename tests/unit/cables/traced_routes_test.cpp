#include "exporter/core/diagnosis/traced_routes.hpp"

#include <gmock/gmock.h>

#include "exporter/config/hosts/cabling.hpp"
#include "exporter/core/diagnosis/cable.hpp"

namespace fabricprobe {
namespace {

using Fails = std::function<bool(int leaf, int spine, int label)>;

// From leaf 1, starting with the route to leaf 2 over spine 0, as an inquiry would choose them.
std::vector<TracedRoute> routes_among(int leaves, const Fails& fails, bool spine_answers = true) {
  std::vector<TracedRoute> routes;
  for (int label = 0; std::cmp_less(label, kThresholds.most_routes); ++label) {
    const int leaf = label % 3 == 2 ? 2 + label / 3 % (leaves - 1) : 2;
    const int spine = label % 3 == 1 ? label % 4 : 0;
    const bool low = fails(leaf, spine, label);
    routes.push_back({.link = {.peer = fmt::format("under{}", leaf)},
                      .hops = {"leaf1", spine_answers || spine > 0 ? fmt::format("spine{}", spine) : "",
                               fmt::format("leaf{}.{}", leaf, spine)},
                      .passed = !low,
                      .lows = low ? 2 : 0});
  }
  return routes;
}

const Fails kUplink = [](int, int spine, int) { return spine == 0; };
const Fails kDownlink = [](int leaf, int spine, int) { return spine == 0 && leaf == 2; };

TEST(TracedRoutes, TellAnUplinkFromADownlink) {
  for (const bool spine_answers : {true, false}) {
    EXPECT_EQ(failing_hop(routes_among(3, kUplink, spine_answers)), 1);
    EXPECT_EQ(failing_hop(routes_among(3, kDownlink, spine_answers)), 2);
  }
}

TEST(TracedRoutes, FindAHopOfWhichOnlySomeLabelsFail) {
  EXPECT_EQ(
      failing_hop(routes_among(4, [](int, int spine, int label) { return spine == 0 && label / 3 % 5 < 3; })),
      1);
}

TEST(TracedRoutes, NameNoHopForAPortOrForChance) {
  EXPECT_FALSE(failing_hop(routes_among(3, [](int, int, int) { return true; })));
  EXPECT_FALSE(failing_hop(routes_among(3, [](int leaf, int, int) { return leaf == 2; })));
  EXPECT_FALSE(failing_hop(routes_among(3, [](int, int, int label) { return label % 7 == 0; })));
}

TEST(TracedRoutes, CannotTellTheTwoHopsBetweenOnlyTwoLeaves) {
  EXPECT_FALSE(failing_hop(routes_among(2, kUplink)));
}

constexpr std::string_view kSwitchRows =
    "Node,Device,Switch,Switch port,Device address,Switch address\n"
    "Leaf1,swp49,spine2,swp1,10.0.0.0/31,10.0.0.1/31\n"
    ",,spine3,,,10.9.9.3\n";

TEST(CableNames, ComeFromTheCablingFileAndClaimNoMoreThanIsKnown) {
  const auto names = parse_cabling(kSwitchRows, "").value().addresses;
  EXPECT_EQ(names.all().size(), 3);
  EXPECT_EQ(describe(Cable::between("10.1.0.254", "10.0.0.1", true, true, names)),
            "the cable from Leaf1 port swp49 to spine2 port swp1");
  EXPECT_EQ(describe(Cable::between("10.1.0.254", "10.0.0.1", true, false, names)),
            "one of the links between Leaf1 and spine2, towards spine2");
  EXPECT_EQ(describe(Cable::between("10.9.9.3", "", true, true, names)),
            "one of the links between spine3 and a switch that does not answer, towards a switch that does "
            "not answer");
}

TEST(CableNames, AreEqualForAllReportersAndDifferForTwoCables) {
  const auto id = [](const char* from, const char* to, bool numbered) {
    return Cable::between(from, to, numbered, true, {}).id;
  };
  EXPECT_EQ(id("a1", "b", true), id("a2", "b", true));
  EXPECT_NE(id("a1", "b", false), id("a2", "b", false));
}

TEST(CableNames, ABadAddressGetsItsLine) {
  const auto error_in = [](std::string_view row) {
    return parse_cabling(fmt::format("{}{}\n", kSwitchRows, row), "c.csv").error();
  };
  EXPECT_EQ(error_in("leaf2,swp49,spine2,swp2,10.0.0.2,10.0.0"), "c.csv:4: '10.0.0' is not an IP address");
  EXPECT_THAT(error_in("leaf2,swp49,spine2,swp2,10.0.0.2,10.0.0.1"),
              testing::StartsWith("c.csv:4: 10.0.0.1 is another port's address on line 2"));
}

}  // namespace
}  // namespace fabricprobe
