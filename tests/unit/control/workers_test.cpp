#include <future>

#include "tests/support/loop_fixture.hpp"

namespace fabricprobe {
namespace {

using Waiting = WithLoop;

TEST_F(Waiting, SignalIsKeptUntilOneWaitTakesIt) {
  Signal signal(loop);
  signal.raise();
  EXPECT_TRUE(finish(signal.wait(Time::max())));
  EXPECT_FALSE(finish(signal.wait(Clock::now() + 1ms)));
}

TEST_F(Waiting, FutureWakesItsWaiter) {
  const Future<int> future(loop);
  const auto waiter = start(loop, future.get());
  loop.poll();
  future.set(7);
  EXPECT_EQ(finish(waiter.get()).value(), 7);
}

TEST_F(Waiting, FutureThatWasLateStillGivesItsValue) {
  const Future<int> future(loop);
  EXPECT_EQ(finish(future.get(Clock::now() + 1ms)), std::nullopt);
  future.set(7);
  EXPECT_EQ(finish(future.get(Clock::now() - 1s)), 7);
}

TEST_F(Waiting, JobThatIsStuckHoldsUpNeitherTheLoopNorOtherJobs) {
  std::promise<void> release;
  const auto stuck = workers.run([released = release.get_future().share()] {
    released.wait_for(30s);
    return 1;
  });
  EXPECT_EQ(finish(workers.run([] { return 2; }).get()), 2);
  EXPECT_EQ(finish(stuck.get(Clock::now() + 1ms)), std::nullopt);
  release.set_value();
  EXPECT_EQ(finish(stuck.get()), 1);
}

TEST_F(Waiting, WhatAJobCapturedIsReleasedOnItsThreadBeforeTheAnswer) {
  std::thread::id released_on;
  std::shared_ptr<void> held(nullptr, [&](void*) { released_on = std::this_thread::get_id(); });
  const auto job = workers.run([held = std::move(held)] { return 1; });
  EXPECT_EQ(finish(job.get()), 1);
  EXPECT_NE(released_on, std::thread::id());
  EXPECT_NE(released_on, std::this_thread::get_id());
}

TEST_F(Waiting, EveryJobOfABurstGetsItsOwnAnswer) {
  std::vector<Future<int>> jobs;
  jobs.reserve(200);
  for (int i = 0; i < 200; ++i) jobs.push_back(workers.run([i] { return i; }));
  for (int i = 0; i < 200; ++i) EXPECT_EQ(finish(jobs[i].get()), i);
}

}  // namespace
}  // namespace fabricprobe
