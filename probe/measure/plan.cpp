#include "probe/measure/plan.hpp"

#include <algorithm>
#include <bit>

#include "probe/verbs/device.hpp"

namespace fabricprobe {
namespace {

// Below this, the start and the end of a transfer cost more than 1% of the reading.
constexpr uint64_t kLeastTransferBytes = 2 * kMiB;
constexpr uint64_t kLeastBurstBytes = 128 * kKiB;
// Of RoCE v2, with Ethernet's preamble and gap. InfiniBand has fewer.
constexpr uint64_t kDatagramHeaderBytes = 94;

uint64_t divide_up(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

}  // namespace

TransferPlan plan_transfer(Rate expected, size_t queue_pairs, const TransferWishes& wishes) {
  TransferPlan plan;
  // Large, so that posting costs little; but ConnectX is slower above 128 KiB, and a slow link needs enough
  // of them to time.
  plan.message_bytes = wishes.message_bytes.value_or(std::clamp<uint64_t>(
      std::bit_floor(expected.bytes_in(50us)), (wishes.burst ? 16 : 64) * kKiB, Device::kHalfBytes));
  const uint64_t round_bytes = uint64_t{plan.message_bytes} * queue_pairs;
  const uint64_t bytes =
      std::max(expected.bytes_in(wishes.duration),
               wishes.burst ? std::max(kLeastBurstBytes, wishes.least_bytes) : kLeastTransferBytes);
  plan.messages = wishes.messages.value_or(std::min(divide_up(bytes, round_bytes), kMaxMessages));
  plan.warm_up_messages =
      std::max<uint64_t>(1, std::min(plan.messages / 32, expected.bytes_in(5ms) / round_bytes));
  // A default transfer fits whole, so that no late wake-up can leave the NIC idle in the middle of it.
  plan.queue_depth = std::clamp<uint64_t>(expected.bytes_in(25ms) / round_bytes, 128, kMaxQueueDepth);
  plan.queue_depth = std::min<uint64_t>(plan.queue_depth, plan.messages + plan.warm_up_messages);

  plan.expected_time = expected.time_for(plan.messages * round_bytes);
  // A link at under half its rate has failed by then, and more traffic would only add harm. An operator
  // who sets the messages may well choose ones that cannot fill the link, and wants to see them through.
  const auto total_time = expected.time_for((plan.messages + plan.warm_up_messages) * round_bytes);
  const auto slack = wishes.message_bytes || wishes.messages ? Duration(1s) : 10ms;
  plan.deadline = wishes.timeout.value_or(std::min(2 * total_time + slack, kMaxTransferTime));
  // A slow link queues what is in flight for long; resending it then would lower the reading.
  plan.ack_timeout = std::max<Duration>(60ms, expected.time_for(2 * kMiB));
  return plan;
}

Duration CountPlan::duration() const {
  return pace.time_for(kPackets * (packet_bytes + kDatagramHeaderBytes));
}

CountPlan plan_count(Rate line_rate, int mtu) {
  // Bit errors strike large packets most. A slow link has time only for small ones.
  CountPlan plan{static_cast<uint32_t>(mtu), std::min(line_rate * 0.01, CountPlan::kFastest)};
  while (plan.packet_bytes > 4 && plan.duration() > 5s) plan.packet_bytes /= 2;
  return plan;
}

Attempt<void> check_limits(const ProbeSpec& spec) {
  const auto within = [](auto value, auto low, auto high) { return value >= low && value <= high; };
  const auto& path = spec.path;
  bool valid = within(path.flow_labels.size(), size_t{1}, kMaxQueuePairs) &&
               within(path.traffic_class, 0, 255) && within(path.service_level, 0, 15) &&
               std::ranges::max(path.flow_labels) <= kMaxFlowLabel &&
               within(spec.numa_node.value_or(0), 0, 1023);
  if (const auto& plan = spec.transfer) {
    valid = valid && within(plan->message_bytes, 1U, kMaxMessageBytes) &&
            within(plan->messages, 1U, kMaxMessages) && within(plan->warm_up_messages, 1U, plan->messages) &&
            within(plan->queue_depth, 1U, kMaxQueueDepth) && within(plan->deadline, 1us, kMaxTransferTime) &&
            within(plan->expected_time, 0s, kMaxTransferTime) && within(plan->ack_timeout, 1ms, 1min);
  }
  if (const auto& count = spec.count) {
    valid = valid && !spec.transfer && path.flow_labels.size() == 1 &&
            within(count->packet_bytes, 1U, 4096U) && count->pace <= CountPlan::kFastest &&
            within(count->duration(), 1ms, CountPlan::kLongest);
  }
  if (!valid) return problem(Reason::unsupported, "the probe is outside the limits on size, count or time");
  return {};
}

}  // namespace fabricprobe
