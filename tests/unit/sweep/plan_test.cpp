#include <set>

#include "tests/unit/sweep/sweep_fixture.hpp"

namespace fabricprobe {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each step as "0.0>1.0 0.1>1.1": host and port of each link's initiator and responder.
std::vector<std::string> steps_of(const SweepPlan& plan) {
  std::vector<std::string> texts;
  for (size_t round = 0; round < plan.rounds(); ++round) {
    for (const auto& step : plan.steps(round)) {
      auto& text = texts.emplace_back(step.together ? "together" : "");
      for (const auto& meeting : step.meetings) {
        for (const auto& link : meeting.links) {
          text += fmt::format("{}{}.{}>{}.{}", text.empty() ? "" : " ", meeting.initiator, link.port,
                              meeting.responder, link.peer_port.value());
        }
      }
    }
  }
  return texts;
}

// How often each ordered pair of hosts meets. No host is in two meetings of a step.
std::map<std::pair<size_t, size_t>, int> meetings_of(const SweepPlan& plan) {
  std::map<std::pair<size_t, size_t>, int> meetings;
  for (size_t round = 0; round < plan.rounds(); ++round) {
    for (const auto& step : plan.steps(round)) {
      std::set<size_t> engaged;
      for (const auto& meeting : step.meetings) {
        EXPECT_TRUE(engaged.insert(meeting.initiator).second && engaged.insert(meeting.responder).second);
        ++meetings[{meeting.initiator, meeting.responder}];
      }
    }
  }
  return meetings;
}

TEST(SweepPlan, EveryOrderedPairMeetsOnce) {
  for (uint32_t count = 2; count < 12; ++count) {
    const auto meetings = meetings_of(plan_for(made_up_hosts(count), {}));
    EXPECT_EQ(meetings.size(), count * (count - 1));
    EXPECT_THAT(meetings, testing::Each(testing::Pair(testing::_, 1)));
  }
}

TEST(SweepPlan, AQuickCheckLeavesNoHostOut) {
  for (uint32_t count = 2; count < 12; ++count) {
    const auto meetings = meetings_of(plan_for(made_up_hosts(count), {.quick = true}));
    std::set<size_t> initiators;
    for (const auto& [pair, times] : meetings) initiators.insert(pair.first);
    EXPECT_EQ(initiators.size(), count);
    EXPECT_EQ(meetings.size(), count + count % 2);
  }
}

TEST(SweepPlan, NewHostsMeetOnlyKnownGoodOnes) {
  auto hosts = made_up_hosts(7);
  hosts[0].known_good = hosts[1].known_good = true;
  for (const bool quick : {false, true}) {
    const auto meetings = meetings_of(plan_for(hosts, {.quick = quick}));
    EXPECT_EQ(meetings.size(), quick ? 10 : 20);
    for (const auto& [pair, times] : meetings) EXPECT_NE(pair.first < 2, pair.second < 2);
  }
}

TEST(SweepPlan, TheShapeDecidesWhatRunsTogether) {
  const auto steps = [](SweepShape shape) { return steps_of(plan_for(made_up_hosts(2), std::move(shape))); };
  EXPECT_THAT(steps({}), ElementsAre("0.0>1.0 0.1>1.1", "1.0>0.0 1.1>0.1"));
  EXPECT_THAT(steps({.bidirectional = true}),
              ElementsAre("together 0.0>1.0 1.0>0.0", "together 0.1>1.1 1.1>0.1"));
  EXPECT_THAT(steps({.whole_cards = true}),
              ElementsAre("together 0.0>1.0 0.1>1.1", "together 1.0>0.0 1.1>0.1"));
  EXPECT_THAT(steps({.cross_rail = true}), testing::IsSupersetOf({"0.0>1.1", "1.1>0.0", "0.1>1.1"}));
  EXPECT_THAT(steps({.loopback = true}), testing::Contains("0.0>0.0 0.1>0.1 1.0>1.0 1.1>1.1"));
}

TEST(SweepPlan, ACheckThatIsTooLargeIsRefused) {
  const auto plan = SweepPlan::make(std::vector(4000, made_up_hosts(1).front()), {.kinds = {TransferKind()}});
  EXPECT_THAT(plan.error(), HasSubstr("--quick"));
}

TEST(PairsFile, EntriesPairOffInOrder) {
  const auto pairs =
      parse_pairs("# cables\r\nMLX5_0  mlx5_1\r\n\r\nmlx5_2, mlx5_3\tmlx5_4,mlx5_5\r\n", "f").value();
  ASSERT_EQ(pairs.size(), 2);
  EXPECT_THAT(pairs[1].to, ElementsAre("mlx5_4", "mlx5_5"));
  EXPECT_THAT(steps_of(plan_for(made_up_hosts(1), {.cabled = {pairs[0]}})),
              ElementsAre("0.0>0.1", "0.1>0.0"));
  EXPECT_THAT(SweepPlan::make(made_up_hosts(1), {.cabled = pairs}).error(), HasSubstr("names mlx5_2"));
}

TEST(PairsFile, MistakesAreNamed) {
  EXPECT_THAT(parse_pairs("", "f").error(), HasSubstr("do not pair off"));
  EXPECT_THAT(parse_pairs("a b c", "f").error(), HasSubstr("do not pair off"));
  EXPECT_THAT(parse_pairs("a b\nb c", "f").error(), HasSubstr("f:2: b is listed twice"));
  EXPECT_THAT(parse_pairs(",\n,", "f").error(), HasSubstr("f:1: a comma"));
  EXPECT_THAT(parse_pairs("a,b c", "f").error(), HasSubstr("f:1: 'c' has 1 ports"));
}

}  // namespace
}  // namespace fabricprobe
