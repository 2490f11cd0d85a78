#include <gmock/gmock.h>

#include "exporter/core/admission/budget.hpp"
#include "exporter/core/admission/lease.hpp"
#include "exporter/core/admission/traffic_watch.hpp"
#include "tests/support/printing.hpp"

namespace fabricprobe {
namespace {

// 2% of a minute.
constexpr Duration kAllowance = 1200ms;

// Takes 20 ms transfers until the budget says no, and gives the time that they used.
Duration exhaust(Budget& budget, Purpose purpose, Time now) {
  Duration used{};
  for (; used < 1min && budget.allows(purpose, 50ms, 0.02, now); used += 20ms)
    budget.charge(purpose, 20ms, now);
  return used;
}

TEST(Budget, NoMinuteHoldsMoreThanItsShare) {
  Budget budget;
  std::vector<Duration> by_second;
  for (int second = 0; second < 200; ++second) {
    Duration used{};
    for (const auto purpose : values_of<Purpose>()) used += exhaust(budget, purpose, Time(1h + second * 1s));
    by_second.push_back(used);
  }
  for (size_t first = 0; first + 60 <= by_second.size(); ++first) {
    Duration minute{};
    for (const auto used : std::span(by_second).subspan(first, 60)) minute += used;
    EXPECT_LE(minute, kAllowance) << first;
    EXPECT_GT(minute, kAllowance * 9 / 10) << first;
  }
}

TEST(Budget, NoPurposeCanStarveAnother) {
  for (const auto& [greedy, other] : {std::pair(Purpose::scheduled, Purpose::retest),
                                      {Purpose::stand_in, Purpose::retest},
                                      {Purpose::retest, Purpose::scheduled},
                                      {Purpose::repeat, Purpose::retest}}) {
    Budget budget;
    exhaust(budget, greedy, Time(1h));
    EXPECT_GE(exhaust(budget, other, Time(1h)), kAllowance / 3) << name_of(greedy);
  }
}

TEST(Budget, RefusesATransferThatCouldOverrunIt) {
  EXPECT_TRUE(Budget().allows(Purpose::scheduled, kAllowance - 1ms, 0.02, Time(1h)));
  EXPECT_FALSE(Budget().allows(Purpose::scheduled, kAllowance + 1ms, 0.02, Time(1h)));
}

class Leases : public testing::Test {
 protected:
  Lease::Ticket claim(uint64_t group, char name) {
    return lease.claim(group, [this, name] { granted += name; });
  }
  Lease lease;
  std::string granted;
};

TEST_F(Leases, AreGrantedOneAtATimeInOrder) {
  const auto a = claim(1, 'a');
  const auto b = claim(2, 'b');
  claim(3, 'c');
  EXPECT_EQ(granted, "a");
  lease.release(a);
  lease.release(a);
  EXPECT_EQ(granted, "ab");
  lease.release(b);
  EXPECT_EQ(granted, "abc");
}

TEST_F(Leases, ClaimThatGaveUpWaitingIsPassedOver) {
  const auto a = claim(1, 'a');
  const auto b = claim(2, 'b');
  claim(3, 'c');
  lease.release(b);
  EXPECT_EQ(granted, "a");
  lease.release(a);
  EXPECT_EQ(granted, "ac");
}

TEST_F(Leases, BothEndsOfALoopbackHoldItTogether) {
  const auto a = claim(1, 'a');
  claim(2, 'b');
  const auto other_end = claim(1, 'A');
  lease.release(a);
  EXPECT_EQ(granted, "aA");
  lease.release(other_end);
  EXPECT_EQ(granted, "aAb");
}

TEST_F(Leases, HolderMayReleaseAsItIsGranted) {
  const auto a = claim(1, 'a');
  Lease::Ticket b = 0;
  b = lease.claim(2, [&] { lease.release(b); });
  claim(3, 'c');
  lease.release(a);
  EXPECT_EQ(granted, "ac");
}

TEST_F(Leases, TwoNodesAgreeOnWhoseComesFirst) {
  EXPECT_NE(leases_first("n2", "n10"), leases_first("n10", "n2"));
}

// A port that has been idle for a minute, sampled twice a second.
class WatchedPort : public testing::Test {
 protected:
  void SetUp() override { carry({}, 1min); }

  void carry(Rate rate, Duration time, uint64_t Traffic::* counter = &Traffic::transmitted) {
    for (const auto end = now + time; now < end;) {
      traffic.*counter += rate.bytes_in(500ms);
      watch.sample(traffic, line_rate, now += 500ms);
    }
  }
  std::optional<Reason> occupied() const { return watch.occupied(30s, now); }

  TrafficWatch watch;
  Rate line_rate = Rate::megabits(100);
  Traffic traffic{1'000'000'000'000, 1'000'000'000'000};
  Time now{1h};
};

TEST_F(WatchedPort, OwnBytesThatShowLateAreNoJobAndAreWaitedForFromThenOn) {
  line_rate = Rate::gigabits(400);
  watch.own_transfer_begins(now);
  watch.own_transfer_ends(now += 20ms, 1000 * kMiB);
  carry({}, 500ms);
  EXPECT_FALSE(watch.counts_late());
  traffic.transmitted += 1000 * kMiB;
  traffic.netdev_transmitted += 1000 * kMiB;
  carry({}, 500ms);
  EXPECT_EQ(occupied(), std::nullopt);
  EXPECT_TRUE(watch.counts_late());
  EXPECT_FALSE(watch.settled(now));
}

TEST_F(WatchedPort, AgentsTrafficHoldsItButIsNotToldAsAJob) {
  watch.expect_agent(now + 1s);
  carry(line_rate, 1s);
  EXPECT_EQ(occupied(), Reason::busy);
  EXPECT_FALSE(watch.last_job());
  carry(line_rate, 500ms);
  EXPECT_EQ(watch.last_job(), now);
}

TEST_F(WatchedPort, JobInEitherDirectionHoldsItForTheQuietPeriod) {
  for (const auto counter : {&Traffic::transmitted, &Traffic::received, &Traffic::netdev_received}) {
    EXPECT_EQ(occupied(), std::nullopt);
    carry(line_rate * 0.05, 500ms, counter);
    carry({}, 29s);
    EXPECT_EQ(occupied(), Reason::busy);
    carry({}, 2s);
  }
  EXPECT_EQ(occupied(), std::nullopt);
}

TEST_F(WatchedPort, BurstyJobIsLeftAloneInItsGaps) {
  for (int burst = 0; burst < 20; ++burst) {
    carry(line_rate, 1s);
    carry({}, 4s);
    EXPECT_EQ(occupied(), Reason::busy);
  }
}

TEST_F(WatchedPort, SmallJobOnAFastLinkIsSeen) {
  line_rate = Rate::gigabits(800);
  carry(Rate::gigabits(2), 1s);
  EXPECT_EQ(occupied(), Reason::busy);
}

TEST_F(WatchedPort, TrickleOfKeepalivesIsNoJob) {
  carry(Rate::megabits(0.2), 1min);
  traffic.transmitted += 4096;
  watch.sample(traffic, line_rate, now += 1ms);
  EXPECT_EQ(occupied(), std::nullopt);
}

TEST_F(WatchedPort, OwnTransferIsNoJobEvenIfItsBytesShowLate) {
  watch.own_transfer_begins(now);
  carry(line_rate, 1s);
  watch.own_transfer_ends(now);
  traffic.transmitted += kMiB;
  watch.sample(traffic, line_rate, now += TrafficWatch::kSettleTime);
  carry({}, 1s);
  EXPECT_EQ(occupied(), std::nullopt);
}

TEST_F(WatchedPort, JobThatStartsDuringATransferIsSeenAfterIt) {
  watch.own_transfer_begins(now);
  carry(line_rate, 500ms);
  watch.own_transfer_ends(now);
  const auto ended = now;
  carry(line_rate, 1s);
  EXPECT_TRUE(watch.used_since(ended));
}

TEST_F(WatchedPort, LightProbesAreExcusedButCannotHideAJob) {
  watch.excuse(96 * kKiB, now);
  traffic.transmitted += 96 * kKiB;
  carry({}, 500ms);
  EXPECT_EQ(occupied(), std::nullopt);
  for (int probe = 0; probe < 1000; ++probe) watch.excuse(96 * kKiB, now);
  carry(line_rate * 0.2, 500ms);
  EXPECT_EQ(occupied(), Reason::busy);
}

TEST_F(WatchedPort, CounterResetAndLateSampleAreNoJob) {
  watch.sample(Traffic{5, 5}, line_rate, now - 1s);
  carry({}, 1s);
  traffic = {};
  carry({}, 1s);
  EXPECT_EQ(occupied(), std::nullopt);
}

TEST_F(WatchedPort, WithoutCountersItIsLeftAloneUnlessTheQuietPeriodIsOff) {
  watch.sample(std::nullopt, line_rate, now += 1s);
  EXPECT_EQ(occupied(), Reason::traffic_unknown);
  EXPECT_EQ(watch.occupied(0s, now), std::nullopt);
}

TEST_F(WatchedPort, NewExporterWatchesForLongerThanAJobsGaps) {
  watch = {};
  carry({}, 5s);
  EXPECT_EQ(occupied(), Reason::starting);
  carry({}, 6s);
  EXPECT_EQ(occupied(), std::nullopt);
}

TEST(LateCounters, ShowATransferOfTheExportersOwnWithoutItCountingAsAJob) {
  constexpr uint64_t kBytes = 1'000'000'000;
  for (const bool late : {false, true}) {
    TrafficWatch watch;
    Time now(1h);
    const auto sample = [&](uint64_t sent) {
      watch.sample(Traffic{sent}, Rate::gigabits(400), now += 400ms);
    };
    sample(0);
    watch.own_transfer_begins(now);
    watch.own_transfer_ends(now + 20ms, kBytes);
    sample(late ? 0 : kBytes);
    sample(late ? 0 : kBytes);
    sample(kBytes + kBytes / 50);
    EXPECT_FALSE(watch.used_since(Time())) << late;
    sample(2 * kBytes);
    EXPECT_TRUE(watch.used_since(Time())) << late;
  }
}

}  // namespace
}  // namespace fabricprobe
