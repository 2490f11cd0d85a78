#include <gmock/gmock.h>

#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::string_view kTwelve = "peers: n[1-12]\nprobe: {quiet_period: 0}";
using LeafOf = std::function<std::string(int node, int rail)>;

TEST(PodsLeaves, AreLearntFromWhatEachFoundInTheTopology) {
  const auto pod = [](int number) {
    auto made = std::make_unique<TestNode>(fmt::format("192.0.2.{}", number), "peers: 192.0.2.[1-6]");
    auto settings = made->node.settings();
    settings.cabling.leaves_to_tell = {{"", 1 + (number % 2)}, {"1", 1 + (number / 4)}};
    made->node.configure(settings, made->now);
    made->scan();
    return made;
  };
  const auto here = pod(1);
  for (int number = 2; number <= 6; ++number) here->node.met(pod(number)->view(), here->now);
  here->node.review(here->now += 1s);
  const auto& cluster = *here->node.settings().membership.cluster;
  EXPECT_EQ(cluster.nearness("0").witness(0, Side::after, 0), 2);
  EXPECT_EQ(cluster.nearness("1").witness(0, Side::before, 0), 2);
}

TestNode& cable(TestNode& node, int number, const LeafOf& leaf_of, bool current = true) {
  node.scan().node.update_neighbors({{{"mlx5_0:1", {leaf_of(number, 0), std::to_string(number)}, current},
                                      {"mlx5_1:1", {leaf_of(number, 1), std::to_string(number)}, current}}},
                                    node.now);
  return node;
}

class Cables : public testing::Test {
 protected:
  std::vector<std::string> warnings_among(int nodes, const LeafOf& leaf_of) {
    cable(here, 1, leaf_of);
    for (int number = 2; number <= nodes; ++number) {
      TestNode peer(fmt::format("n{}", number), kTwelve);
      here.node.met(cable(peer, number, leaf_of).view(), here.now);
    }
    here.now += 1s;
    return cabling_warnings();
  }
  std::vector<std::string> cabling_warnings() {
    auto warnings = here.warnings();
    std::erase_if(warnings, [](const std::string& text) { return !text.ends_with("miscabled"); });
    return warnings;
  }
  void plan(std::string_view rows) {
    auto settings = here.node.settings();
    settings.cabling =
        CablingPlan::of(parse_cabling(fmt::format("node,device,switch,switch_port\n{}", rows), "").value(),
                        settings.membership.cluster->members(), "n1");
    here.node.configure(settings, here.now);
  }
  std::string witness(Side side) const {
    const auto& cluster = *here.node.settings().membership.cluster;
    return cluster.members()[cluster.nearness("0").witness(0, side, 0).value()];
  }

  TestNode here{"n1", kTwelve};
};

std::string swapped_on_n1(int node, int rail) { return fmt::format("leaf{}", node == 1 ? 1 - rail : rail); }

TEST_F(Cables, TwoSwappedOnesBreakThePatternOfEightNodes) {
  EXPECT_THAT(warnings_among(7, swapped_on_n1), IsEmpty());
  EXPECT_THAT(warnings_among(8, swapped_on_n1), ElementsAre("mlx5_0:1 miscabled", "mlx5_1:1 miscabled"));
  EXPECT_THAT(warnings_among(8, [](int, int rail) { return fmt::format("leaf{}", rail); }), IsEmpty());
}

TEST_F(Cables, AnotherNodesSwapTopOfRackAndNoPatternRaiseNothing) {
  EXPECT_THAT(warnings_among(12, [](int node, int rail) { return swapped_on_n1(node - 1, rail); }),
              IsEmpty());
  EXPECT_THAT(warnings_among(12, [](int, int) { return "rack1"; }), IsEmpty());
  EXPECT_THAT(warnings_among(12, [](int node, int rail) { return fmt::format("leaf{}", (node + rail) % 2); }),
              IsEmpty());
}

TEST_F(Cables, PlanJudgesOnlyWhatASwitchSaysNow) {
  plan("n1,mlx5_0,leaf1,1\nn1.hall.test,0000:11:00.0,leaf0,2");
  cable(here, 1, swapped_on_n1);
  EXPECT_THAT(cabling_warnings(), ElementsAre("mlx5_1:1 miscabled"));
  EXPECT_EQ(describe(here.node.findings().at(0)),
            "mlx5_1:1 miscabled (the plan has leaf0 port 2), cabled to leaf0 port 1");
  cable(here, 1, swapped_on_n1, false).now += 1s;
  EXPECT_THAT(cabling_warnings(), IsEmpty());
}

TEST_F(Cables, PortThatIsDownNamesItsLastSwitchPort) {
  cable(here, 1, swapped_on_n1);
  pull_cable(here.ports[0]);
  cable(here, 1, swapped_on_n1, false);
  EXPECT_THAT(describe(here.node.faults().at(0)), testing::EndsWith(", cabled to leaf1 port 1"));
}

TEST_F(Cables, MiscabledPortThatIsDownNamesWhereItWasAndNotThePlan) {
  plan("n1,mlx5_0,leaf0,1\nn1,mlx5_1,LEAF0,Eth1");
  cable(here, 1, swapped_on_n1);
  EXPECT_EQ(to_string(here.view().ports[1].neighbor.value()), "LEAF0 port Eth1");
  pull_cable(here.ports[0]);
  cable(here, 1, swapped_on_n1, false);
  EXPECT_THAT(describe(here.node.faults().at(0)), testing::EndsWith(", cabled to leaf1 port 1"));
}

TEST_F(Cables, MissingDeviceKeepsItsSwitchPortThroughARestart) {
  cable(here, 1, swapped_on_n1);
  here.ports.pop_back();
  TestNode restarted("n1", kTwelve, 1);
  restarted.scan().node.restore(here.scan().node.state(), here.now);
  EXPECT_THAT(describe(restarted.node.faults().at(0)), testing::EndsWith(", cabled to leaf0 port 1"));
}

TEST_F(Cables, PatternOutlastsAChangeOfTheMembers) {
  warnings_among(12, swapped_on_n1);
  here.configure("peers: a,n[1-11]");
  EXPECT_THAT(cabling_warnings(), ElementsAre("mlx5_0:1 miscabled", "mlx5_1:1 miscabled"));
}

TEST_F(Cables, WitnessesAreUnderTheSameLeafOnceThePeersHaveToldIt) {
  const auto in_turn = [](int node, int) { return fmt::format("leaf{}", node % 3); };
  warnings_among(4, in_turn);
  EXPECT_EQ(witness(Side::after), "n2");
  warnings_among(12, in_turn);
  EXPECT_EQ(witness(Side::after), "n4");
  EXPECT_EQ(witness(Side::before), "n10");
}

TEST_F(Cables, PlanGivesTheWitnessesAtOnce) {
  plan("n1,mlx5_0,a,1\nn2,mlx5_0,b,1\nn5,mlx5_0,a,2\nn9,mlx5_0,a,3");
  here.scan().warnings();
  EXPECT_EQ(witness(Side::after), "n5");
  EXPECT_EQ(witness(Side::before), "n9");
}

}  // namespace
}  // namespace fabricprobe
