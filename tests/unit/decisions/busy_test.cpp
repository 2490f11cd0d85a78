// The rules for ports that jobs use.

#include <gmock/gmock.h>

#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

constexpr Rate kFull = Rate::gigabits(400);
constexpr Time kStart{1000h};

// Counters that change once a second, read every 0.8 s.
JobTraffic job_at(double share, Duration length) {
  JobTraffic job;
  for (Duration age{}; age <= length; age += 800ms)
    job.sample({.transmitted = (kFull * share).bytes_in(age / 1s * 1s)}, kFull, 0.9, kStart + age);
  return job;
}

TEST(JobTraffic, IsAReadingOnlyAtTheMarkAndAfterTenSeconds) {
  EXPECT_FALSE(job_at(1, 9s).reading(Direction::transmit));
  EXPECT_NEAR(job_at(0.97, 1min).reading(Direction::transmit).value().ratio, 0.97, 0.05);
  EXPECT_FALSE(job_at(0.97, 1min).reading(Direction::receive));
  EXPECT_FALSE(job_at(0.89, 10min).reading(Direction::transmit));
  // Traffic between two functions of the NIC never met the cable.
  EXPECT_FALSE(job_at(1.5, 1min).reading(Direction::transmit));
}

TEST(SpotBudget, KeepsTheWholeFleetWithinItsShare) {
  for (const size_t ports : {16, 1200, 8192, 80000}) {
    SpotBudget budget;
    budget.configure(ports, 250us);
    Duration used{};
    for (auto now = kStart; now < kStart + 240h; now += 5s) {
      if (!budget.allows(now, true)) continue;
      budget.charge(250us, now);
      used += 250us;
    }
    EXPECT_LE(to_seconds(used) * static_cast<double>(ports) / 2 / to_seconds(240h), 0.0052) << ports;
    EXPECT_GE(budget.interval(), 1min);
  }
}

TEST(SpotBudget, BacksOffForTenMinutesAfterCongestingAJob) {
  SpotBudget budget;
  budget.configure(16, 250us);
  budget.met_a_job(true, kStart);
  EXPECT_FALSE(budget.allows(kStart + 9min, true));
  EXPECT_TRUE(budget.allows(kStart + 10min, false));
}

TEST(Level, FivePercentUnderThePeersIsBelowThemAndTwoIsNot) {
  for (const double ratio : {0.92, 0.95}) {
    Level level;
    for (const auto* peer : {"a", "b", "c"}) level.add_peer(peer, 0.97F);
    for (int i = 0; i < 64; ++i) level.add(ratio, 0.9);
    EXPECT_EQ(level.below_peers(), ratio < 0.93);
  }
}

TEST(Level, ReadingsOfAPortThatIsAtFaultAreForgotten) {
  TestNode here("n1", "peers: n[1-4]\nprobe: {quiet_period: 0}");
  auto& level = here.scan().node.port({"mlx5_0"})->statistics.levels[0];
  for (const auto* peer : {"a", "b"}) level.add_peer(peer, 1);
  for (int i = 0; i < 64; ++i) level.add(0.88, 0.9);
  EXPECT_THAT(here.warnings(), testing::ElementsAre("mlx5_0:1 below_peers"));
  pull_cable(here.ports[0]);
  here.scan().ports[0] = healthy_port(0);
  EXPECT_THAT(here.scan().warnings(), testing::IsEmpty());
}

// Node n3 asks, and n2 and n4 are its witnesses.
class Counting : public testing::Test {
 protected:
  // `lost` gives the losses of the count with that number, from the initiator to the responder.
  std::string inquire(const std::function<uint32_t(const Task&, int)>& lost) {
    InquiryContext context{TestNode("n3", "peers: n[1-5]").node.settings().membership};
    LossInquiry inquiry({"mlx5_0"}, "0");
    for (int number = 0; number < 100; ++number) {
      const auto next = inquiry.next(context);
      if (const auto* fault = std::get_if<Fault>(&next))
        return (fault->warning ? "warning: " : "fault: ") + describe(*fault);
      if (!std::holds_alternative<Step>(next)) return "cleared";
      const auto& task = std::get<Step>(next).task;
      const ProbeResult count{
          .purpose = task.purpose,
          .ends = {{ProbeEnd{.node = task.initiator, .counted = PacketCount{10000, 0}},
                    ProbeEnd{.node = task.responder, .counted = PacketCount{10000, lost(task, number)}}}},
          .beside_job = beside_job,
          .steady_jobs = steady_jobs};
      if (task.initiator == "n3") inquiry.add(count, Role::initiator);
      inquiry.record(&count);
    }
    return "endless";
  }

  bool beside_job = false;
  bool steady_jobs = false;
};

TEST_F(Counting, LossWithBothWitnessesIsAFaultWhenIdleAndAWarningBesideAJob) {
  const auto own_loss = [](const Task& task, int) { return task.initiator == "n3" ? 10U : 0U; };
  EXPECT_EQ(inquire(own_loss), "fault: mlx5_0:1 lossy on transmit (lost 30 of 30000 packets)");
  beside_job = true;
  EXPECT_EQ(inquire(own_loss), "warning: mlx5_0:1 lossy on transmit (lost 50 of 50000 packets)");
}

TEST_F(Counting, LossThatMayLieInUplinksWhichJobsFillIsAWarning) {
  steady_jobs = true;
  EXPECT_THAT(inquire([](const Task& task, int) { return task.initiator == "n3" ? 10U : 0U; }),
              testing::StartsWith("warning"));
}

TEST_F(Counting, SharedLossThatEndsBeforeTheControlAccusesNobody) {
  EXPECT_EQ(inquire([](const Task&, int number) { return number < 2 ? 10U : 0U; }), "cleared");
}

TEST_F(Counting, LossOfAWitnessOrOfTheWholeRailAccusesNobody) {
  EXPECT_EQ(inquire([](const Task& task, int) { return task.responder == "n4" ? 10U : 0U; }), "cleared");
  EXPECT_EQ(inquire([](const Task&, int) { return 10U; }), "cleared");
}

TEST_F(Counting, QueueThatOverflowsTwiceAccusesNobody) {
  beside_job = true;
  EXPECT_EQ(inquire([](const Task&, int number) { return number < 2 ? 50U : 0U; }), "cleared");
}

}  // namespace
}  // namespace fabricprobe
