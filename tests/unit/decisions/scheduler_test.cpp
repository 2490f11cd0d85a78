#include "exporter/core/schedule/scheduler.hpp"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "tests/support/printing.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kSlot = 5s;
constexpr int64_t kFirstSlot = 360'000'000;

std::shared_ptr<const Cluster> cluster_of(size_t nodes) {
  std::vector<std::string> names;
  names.reserve(nodes);
  for (size_t i = 0; i < nodes; ++i) names.push_back(fmt::format("n{}", i));
  return std::make_shared<Cluster>(Members(std::move(names)));
}

// One node's scheduler, and the wall clock.
struct Player {
  Player(const std::shared_ptr<const Cluster>& cluster, size_t index,
         ScheduleRules rules = {.kinds = {TransferKind()}}) {
    scheduler.configure({cluster, index, cluster->members()[index]}, std::move(rules));
    scheduler.set_meeting_time(200ms);
  }

  std::optional<Task> wait_for_turn(int64_t slot) {
    now = WallTime((kFirstSlot + slot) * kSlot);
    now += scheduler.time_to_next(now);
    return next();
  }

  std::optional<Task> next() { return scheduler.due(now, idle); }

  // Ends a task with a pass on the port, or with a skip that `by` asked for.
  void finish(const Task& task, std::optional<Reason> skip = std::nullopt, Role by = Role::responder) {
    ProbeResult result{.transfer = task.transfer};
    result.ends[Role::initiator].port = {"mlx5_0", 1};
    if (skip) result.problem = Problem{*skip}, result.caused_by = by;
    scheduler.done(task, {&result, 1});
  }

  Scheduler scheduler;
  WallTime now;
  std::vector<PortId> idle{{"mlx5_0", 1}};
};

TEST(Scheduler, PartnersChooseEachOtherAndGoOneAfterTheOtherInsideTheSlot) {
  const auto cluster = cluster_of(2);
  Player first(cluster, 0);
  Player second(cluster, 1);
  for (int64_t slot = 0; slot < 200; ++slot) {
    const auto there = first.wait_for_turn(slot).value();
    const auto back = second.wait_for_turn(slot).value();
    EXPECT_EQ(there.responder, "n1");
    EXPECT_EQ(back.responder, "n0");
    EXPECT_EQ(second.now - first.now, 200ms);
    EXPECT_LE(second.now + 200ms, WallTime((kFirstSlot + slot + 1) * kSlot));
    first.finish(there);
    second.finish(back);
  }
}

TEST(Scheduler, PairsAreSpreadOverTheSlot) {
  const auto cluster = cluster_of(400);
  std::array<int, 5> by_second{};
  for (size_t node = 0; node < 400; ++node) {
    Player player(cluster, node);
    ASSERT_TRUE(player.wait_for_turn(0));
    ++by_second.at((player.now - WallTime(kFirstSlot * kSlot)) / 1s);
  }
  for (const int starts : by_second) EXPECT_NEAR(starts, 80, 40);
}

TEST(Scheduler, GivesOneTaskASlotAndNoneBeforeItsTime) {
  const auto cluster = cluster_of(4);
  Player player(cluster, 3);
  player.now = WallTime(kFirstSlot * kSlot);
  EXPECT_FALSE(player.next());
  const auto task = player.wait_for_turn(0).value();
  EXPECT_FALSE(player.wait_for_turn(1)) << "the first is still running";
  player.finish(task);
  player.finish(player.wait_for_turn(2).value());
  EXPECT_FALSE(player.next());
}

TEST(Scheduler, EveryLinkGetsEveryOperationAndFreshLabels) {
  // With 3 or 9 rounds, turns that went by the slot alone would give each link one operation for ever.
  for (const int64_t nodes : {2, 4, 6, 10}) {
    Player player(cluster_of(nodes), 0,
                  {.kinds = {{Operation::write}, {Operation::read}, {Operation::send}}});
    std::set<std::pair<std::string, Operation>> seen;
    std::set<uint32_t> labels;
    for (int64_t slot = 0; slot < 3 * (nodes - 1); ++slot) {
      const auto task = player.wait_for_turn(slot).value();
      seen.emplace(task.responder, task.transfer->operation);
      labels.insert(task.flow_label);
      player.finish(task);
    }
    EXPECT_EQ(seen.size(), 3 * (nodes - 1)) << nodes;
    EXPECT_GE(labels.size(), seen.size() - 1) << nodes;
  }
}

TEST(Scheduler, CrossesRailsOnlyOnRequest) {
  for (const bool cross_rail : {false, true}) {
    Player player(cluster_of(2), 0, {.kinds = {TransferKind()}, .cross_rail = cross_rail});
    int crossings = 0;
    for (int64_t slot = 0; slot < 10; ++slot) {
      const auto task = player.wait_for_turn(slot).value();
      crossings += task.rail_shift > 0;
      player.finish(task);
    }
    EXPECT_EQ(crossings, cross_rail ? 5 : 0);
  }
}

TEST(Scheduler, WithoutOperationsAsksForLightProbesAndNoStandIn) {
  Player player(cluster_of(4), 0, {});
  const auto task = player.wait_for_turn(0).value();
  EXPECT_FALSE(task.transfer);
  player.finish(task, Reason::peer_away);
  EXPECT_FALSE(player.next());
}

TEST(Scheduler, NodeWithoutPeersProbesItself) {
  EXPECT_EQ(Player(cluster_of(1), 0).wait_for_turn(0).value().responder, "n0");
}

TEST(StandIn, FillsTheBye) {
  Player player(cluster_of(5), 2);
  std::vector<std::string> stand_ins;
  for (int64_t slot = 0; slot < 5; ++slot) {
    const auto task = player.wait_for_turn(slot).value();
    if (task.purpose == Purpose::stand_in) stand_ins.push_back(task.responder);
    player.finish(task);
  }
  EXPECT_THAT(stand_ins, testing::ElementsAre("n3"));
}

TEST(StandIn, IsSoughtOnlyIfAnotherPeerCouldHelp) {
  struct Case {
    Reason skip;
    Role by;
    bool sought;
  };
  for (const auto [skip, by, sought] : {Case{Reason::peer_away, Role::responder, true},
                                        {Reason::busy, Role::responder, true},
                                        {Reason::paused, Role::responder, true},
                                        {Reason::busy, Role::initiator, false},
                                        {Reason::budget, Role::initiator, false},
                                        {Reason::rail_unmatched, Role::responder, false}}) {
    Player player(cluster_of(8), 0);
    player.finish(player.wait_for_turn(0).value(), skip, by);
    EXPECT_EQ(player.next().has_value(), sought) << name_of(skip) << " " << name_of(by);
  }
}

TEST(StandIn, IsNotSoughtForAPortThatIsBusyItself) {
  Player player(cluster_of(8), 0);
  player.finish(player.wait_for_turn(0).value(), Reason::busy);
  player.idle.clear();
  EXPECT_FALSE(player.next());
}

TEST(StandIn, NearestComeFirstAndTriesAreBounded) {
  Player player(cluster_of(1000), 500);
  player.finish(player.wait_for_turn(0).value(), Reason::busy);
  std::vector<std::string> tried;
  for (auto task = player.next(); task && tried.size() < 100; task = player.next()) {
    EXPECT_EQ(task->ports, player.idle);
    tried.push_back(task->responder);
    player.finish(*task, Reason::busy);
  }
  ASSERT_EQ(tried.size(), 32);
  tried.resize(4);
  EXPECT_THAT(tried, testing::ElementsAre("n501", "n499", "n502", "n498"));
}

TEST(StandIn, IdleNodeOfABusyFleetFindsAnotherAndKeepsToIt) {
  Player player(cluster_of(1000), 500);
  std::map<int64_t, int> tries_until_found;
  for (int64_t slot = 0; slot < 6; ++slot) {
    int tries = 0;
    for (auto task = player.wait_for_turn(slot); task; task = player.next(), ++tries) {
      const bool idle = task->responder == "n525";
      if (idle) tries_until_found[slot] = tries;
      player.finish(*task, idle ? std::nullopt : std::optional(Reason::busy));
    }
  }
  EXPECT_TRUE(tries_until_found.contains(2));
  EXPECT_EQ(tries_until_found[5], 1);
}

}  // namespace
}  // namespace fabricprobe
