#include "probe/measure/plan.hpp"

#include <gtest/gtest.h>

#include "probe/measure/transfer.hpp"
#include "tests/support/printing.hpp"

namespace fabricprobe {
namespace {

constexpr std::array kGigabits{0.02, 0.1, 1.0, 10.0, 25.0, 54.2, 100.0, 200.0, 400.0, 800.0};

// Calls `check` with the default plan for every rate, on a plain port and on a bond.
void for_every_link(const std::function<void(Rate, const TransferPlan&, uint64_t round_bytes)>& check) {
  for (const double gigabits : kGigabits) {
    for (const size_t queue_pairs : {gigabits < 100 ? 1 : 4, 16}) {
      SCOPED_TRACE(fmt::format("{} Gb/s, {} QPs", gigabits, queue_pairs));
      const auto rate = Rate::gigabits(gigabits);
      const auto plan = plan_transfer(rate, queue_pairs, {});
      check(rate, plan, plan.message_bytes * queue_pairs);
    }
  }
}

TEST(PlanTransfer, LastsTheDurationOrMovesTwoMebibytes) {
  for_every_link([](Rate rate, const TransferPlan& plan, uint64_t round_bytes) {
    const auto wanted = std::max(rate.bytes_in(20ms), 2 * kMiB);
    EXPECT_GE(plan.messages * round_bytes, wanted);
    EXPECT_LT(plan.messages * round_bytes, wanted + round_bytes);
    EXPECT_EQ(plan.expected_time, rate.time_for(plan.messages * round_bytes));
  });
}

TEST(PlanTransfer, DefaultTransferFitsTheQueueWhole) {
  for_every_link(
      [](Rate, const TransferPlan& plan, uint64_t) { EXPECT_GE(plan.queue_depth, plan.messages); });
}

TEST(PlanTransfer, QueueOfALongTransferHoldsMillisecondsOfWork) {
  for (const double gigabits : kGigabits) {
    const auto rate = Rate::gigabits(gigabits);
    const auto plan = plan_transfer(rate, 4, {.duration = 1s});
    EXPECT_GE(to_seconds(rate.time_for(uint64_t{4} * plan.queue_depth * plan.message_bytes)), 0.02)
        << gigabits;
    EXPECT_LE(plan.queue_depth, kMaxQueueDepth);
  }
}

TEST(PlanTransfer, MessagesAreLargeAndFitTheStandingBuffer) {
  for_every_link([](Rate, const TransferPlan& plan, uint64_t) {
    EXPECT_GE(plan.message_bytes, 64 * kKiB);
    EXPECT_GE(bytes_touched(plan), plan.message_bytes);
    EXPECT_LE(bytes_touched(plan), Device::kHalfBytes);
  });
}

TEST(PlanTransfer, WarmsUpBriefly) {
  for_every_link([](Rate, const TransferPlan& plan, uint64_t) {
    EXPECT_GE(plan.warm_up_messages, 1);
    EXPECT_LE(plan.warm_up_messages, std::max<uint64_t>(1, plan.messages / 10));
  });
}

TEST(PlanTransfer, DeadlineLetsHalfSpeedFinishAndLittleLess) {
  for_every_link([](Rate rate, const TransferPlan& plan, uint64_t round_bytes) {
    const auto at_half_speed = (rate * 0.5).time_for((plan.warm_up_messages + plan.messages) * round_bytes);
    EXPECT_GT(plan.deadline, at_half_speed);
    EXPECT_LT(plan.deadline, at_half_speed + 20ms);
  });
}

TEST(PlanTransfer, SlowLinkDoesNotResendWhatIsOnlyQueued) {
  for_every_link([](Rate rate, const TransferPlan& plan, uint64_t) {
    EXPECT_GT(plan.ack_timeout, 4 * rate.time_for(plan.message_bytes));
  });
}

TEST(PlanTransfer, PassesTheLimitsOfItsPeer) {
  for_every_link([](Rate, const TransferPlan& plan, uint64_t) {
    EXPECT_EQ(reason_of(check_limits({{.flow_labels = {1}}, plan})), "none");
  });
}

TEST(PlanTransfer, KeepsToTheOperatorsWishes) {
  const auto plan =
      plan_transfer(Rate::gigabits(400), 1, {.message_bytes = 64, .messages = 5, .timeout = 3s});
  EXPECT_EQ(plan.message_bytes, 64);
  EXPECT_EQ(plan.messages, 5);
  EXPECT_EQ(plan.deadline, 3s);
  EXPECT_EQ(bytes_touched(plan), 5 * 64);
}

TEST(CheckLimits, RefusesEachValueThatIsOutOfRange) {
  using Change = void (*)(Path&, TransferPlan&);
  const std::vector<std::pair<std::string_view, Change>> cases{
      {"no QP", [](Path& path, TransferPlan&) { path.flow_labels.clear(); }},
      {"too many QPs", [](Path& path, TransferPlan&) { path.flow_labels.assign(kMaxQueuePairs + 1, 1); }},
      {"flow label", [](Path& path, TransferPlan&) { path.flow_labels = {1, kMaxFlowLabel + 1}; }},
      {"traffic class", [](Path& path, TransferPlan&) { path.traffic_class = 256; }},
      {"negative traffic class", [](Path& path, TransferPlan&) { path.traffic_class = -1; }},
      {"service level", [](Path& path, TransferPlan&) { path.service_level = 16; }},
      {"empty message", [](Path&, TransferPlan& plan) { plan.message_bytes = 0; }},
      {"huge message", [](Path&, TransferPlan& plan) { plan.message_bytes = kMaxMessageBytes + 1; }},
      {"no messages", [](Path&, TransferPlan& plan) { plan.messages = 0; }},
      {"endless messages", [](Path&, TransferPlan& plan) { plan.messages = UINT64_MAX; }},
      {"no warm-up", [](Path&, TransferPlan& plan) { plan.warm_up_messages = 0; }},
      {"long warm-up", [](Path&, TransferPlan& plan) { plan.warm_up_messages = plan.messages + 1; }},
      {"no queue", [](Path&, TransferPlan& plan) { plan.queue_depth = 0; }},
      {"deep queue", [](Path&, TransferPlan& plan) { plan.queue_depth = kMaxQueueDepth + 1; }},
      {"no deadline", [](Path&, TransferPlan& plan) { plan.deadline = 0s; }},
      {"far deadline", [](Path&, TransferPlan& plan) { plan.deadline = 1h; }},
      {"no ack timeout", [](Path&, TransferPlan& plan) { plan.ack_timeout = 0s; }},
  };
  for (const auto& [what, change] : cases) {
    ProbeSpec spec{{.flow_labels = {1}}, plan_transfer(Rate::gigabits(100), 1, {})};
    change(spec.path, *spec.transfer);
    EXPECT_EQ(reason_of(check_limits(spec)), "unsupported") << what;
  }
}

}  // namespace
}  // namespace fabricprobe
