#include "probe/measure/transfer.hpp"

#include <algorithm>

namespace fabricprobe {
namespace {

constexpr size_t kPostBatch = 64;
// A sleep and a wake-up would be a good part of a transfer this short, so the thread polls through it.
constexpr Duration kLongestSpin = 2ms;
constexpr Duration kPollTime = 10us;
// A work request's id is its QP's index, and above that how many messages are done once it completes.
constexpr int kQueuePairBits = 8;
static_assert(kMaxQueuePairs <= 1 << kQueuePairBits);

// The standing buffer's size bounds the rotation, so that both ends agree whatever buffer they use.
uint64_t offset_of(uint64_t message, const TransferPlan& plan) {
  return message % std::max<uint64_t>(1, Device::kHalfBytes / plan.message_bytes) * plan.message_bytes;
}

// Often enough to refill the queue in good time, and to leave a reading if the deadline cuts in. Several
// flows are read when the first of them ends, so the progress of the others must be known closely.
uint64_t signal_interval(const TransferPlan& plan, bool several_flows) {
  const uint64_t signals = several_flows ? 64 : plan.messages > plan.queue_depth ? 8 : 3;
  return std::max<uint64_t>(1, (std::min<uint64_t>(plan.messages, plan.queue_depth) + signals - 1) / signals);
}

class Sender {
 public:
  Sender(const Wire& wire, const TransferPlan& plan)
      : wire_(wire),
        plan_(plan),
        // A wake-up that is late by less than this goes unseen, and costs at most 5% of the reading.
        tick_(std::clamp<Duration>(plan.expected_time / 20, 500us, 50ms)),
        progress_(wire.queues.size()) {}

  Measurement run() {
    const auto began = Clock::now();
    deadline_ = began + plan_.deadline;
    Measurement result = send(plan_.warm_up_messages);
    // A late wake-up from the warm-up must not cut the timed part short, which would fail a healthy link.
    deadline_ += result.stalled;
    // The clock starts on an empty queue. So every byte that counts was sent inside the time that counts,
    // and a stall can lower the reading but never raise it.
    result = result.complete ? send(plan_.messages) : Measurement{.problem = result.problem};
    if (!result.complete) wire_.queues.halt();
    if (result.bytes == 0 && !result.problem) {
      result.problem = {Reason::timeout, fmt::format("no data arrived within {}", to_string(plan_.deadline))};
    }
    result.wire_time = Clock::now() - began;
    return result;
  }

 private:
  struct Progress {
    uint64_t posted = 0;
    uint64_t done = 0;
  };

  Measurement send(uint64_t messages) {
    Measurement result;
    std::ranges::fill(progress_, Progress{});
    const auto began = Clock::now();
    auto looked = began;
    // While all is queued and nothing is overdue, a late wake-up costs nothing, and there is no need to tick.
    const auto first_tick =
        messages > plan_.queue_depth
            ? began
            : began + scaled(plan_.expected_time,
                             static_cast<double>(messages) / static_cast<double>(plan_.messages));
    bool one_ended = false;
    while (!result.complete && !result.problem && looked < deadline_) {
      const bool spins = plan_.expected_time <= kLongestSpin && looked < began + 2 * kLongestSpin;
      const auto due = spins ? looked + kPollTime : std::min(std::max(looked, first_tick) + tick_, deadline_);
      const auto completions =
          refill(messages).and_then([&] { return spins ? wire_.queues.poll() : wire_.queues.wait(due); });
      looked = Clock::now();
      result.problem = completions ? take(*completions) : completions.error();
      if (wire_.cancelled) result.problem = {Reason::peer_away, "cancelled"};
      if (result.problem || completions->empty()) continue;

      uint64_t done = 0;
      for (const auto& progress : progress_) done += progress.done;
      // On a bond the QPs may be spread unevenly, and one member idles once its own have ended.
      if (!one_ended ||
          Rate::of(done * plan_.message_bytes, looked - began) > Rate::of(result.bytes, result.elapsed)) {
        result.bytes = done * plan_.message_bytes;
        result.elapsed = looked - began;
      }
      one_ended = std::ranges::any_of(progress_, [&](const Progress& p) { return p.done == messages; });
      result.complete = done == messages * progress_.size();
      const bool drained =
          std::ranges::all_of(progress_, [](const Progress& p) { return p.done == p.posted; });
      if (drained && looked > due) result.stalled += looked - due;
    }
    return result;
  }

  std::optional<Problem> take(std::span<const ibv_wc> completions) {
    for (const auto& completion : completions) {
      if (completion.status != IBV_WC_SUCCESS) return completion_problem(completion);
      progress_[completion.wr_id % (1 << kQueuePairBits)].done = completion.wr_id >> kQueuePairBits;
    }
    return std::nullopt;
  }

  // A batch for each QP in turn, so that all of them start together.
  Attempt<void> refill(uint64_t messages) {
    for (bool posted_any = true; std::exchange(posted_any, false);) {
      for (size_t i = 0; i < progress_.size(); ++i) {
        const auto last = std::min(messages, progress_[i].done + plan_.queue_depth);
        const auto count = std::min<uint64_t>(last - progress_[i].posted, kPostBatch);
        if (count == 0) continue;
        if (auto posted = post(i, count, messages); !posted) return posted;
        posted_any = true;
      }
    }
    return {};
  }

  Attempt<void> post(size_t queue_pair, size_t count, uint64_t messages) {
    static constexpr EnumMap<Operation, ibv_wr_opcode> kOpcodes{
        {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND}};
    const auto local = plan_.operation == Operation::read ? wire_.buffer.sink() : wire_.buffer.source();
    const auto interval = signal_interval(plan_, wire_.several_flows);
    const unsigned signal = IBV_SEND_SIGNALED | (plan_.operation == Operation::send ? IBV_SEND_SOLICITED : 0);
    auto& posted = progress_[queue_pair].posted;
    for (size_t i = 0; i < count; ++i) {
      const auto offset = offset_of(posted++, plan_);
      pieces_[i] = {local + offset, plan_.message_bytes, wire_.buffer.lkey()};
      requests_[i] =
          request_for(kOpcodes[plan_.operation], pieces_[i], wire_.remote.buffer + offset, wire_.remote.rkey);
      requests_[i].wr_id = posted << kQueuePairBits | queue_pair;
      // The first one too, so that even a crawling link leaves a reading.
      if (posted % interval == 0 || posted == messages || posted == 1) requests_[i].send_flags = signal;
    }
    if (posted == messages && wire_.completes_early) {
      // A READ is answered only after all before it has arrived, so it takes over the last completion.
      pieces_[count] = {wire_.buffer.scratch(), 1, wire_.buffer.lkey()};
      requests_[count] =
          request_for(IBV_WR_RDMA_READ, pieces_[count], wire_.remote.buffer, wire_.remote.rkey);
      requests_[count].wr_id = requests_[count - 1].wr_id;
      requests_[count].send_flags = IBV_SEND_SIGNALED;
      requests_[count++ - 1].send_flags = 0;
    }
    return wire_.queues.post(queue_pair, std::span(requests_).first(count));
  }

  const Wire& wire_;
  const TransferPlan& plan_;
  Duration tick_;
  Time deadline_;
  std::vector<Progress> progress_;
  std::array<ibv_sge, kPostBatch + 1> pieces_{};
  std::array<ibv_send_wr, kPostBatch + 1> requests_{};
};

}  // namespace

size_t bytes_touched(const TransferPlan& plan) {
  return std::min(plan.messages, std::max<uint64_t>(1, Device::kHalfBytes / plan.message_bytes)) *
         plan.message_bytes;
}

Measurement run_transfer(const Wire& wire, const TransferPlan& plan) { return Sender(wire, plan).run(); }

Receiver::Receiver(Queues& queues, Buffer& buffer, const TransferPlan& plan)
    : queues_(queues), buffer_(buffer), plan_(plan), progress_(queues.size()) {}

Attempt<void> Receiver::top_up() {
  std::array<ibv_sge, kPostBatch> pieces{};
  std::array<ibv_recv_wr, kPostBatch> requests{};
  for (size_t i = 0; i < progress_.size(); ++i) {
    auto& [posted, received] = progress_[i];
    const auto last = std::min(plan_.warm_up_messages + plan_.messages, received + plan_.queue_depth);
    while (posted < last) {
      size_t count = 0;
      for (; count < kPostBatch && posted < last; ++count, ++posted) {
        // The sender numbers its messages afresh after the warm-up.
        const auto message = posted < plan_.warm_up_messages ? posted : posted - plan_.warm_up_messages;
        pieces[count] = {buffer_.sink() + offset_of(message, plan_), plan_.message_bytes, buffer_.lkey()};
        requests[count] = {.wr_id = i, .sg_list = &pieces[count], .num_sge = 1};
      }
      if (auto done = queues_.post(i, std::span(requests).first(count)); !done) return done;
    }
  }
  return {};
}

Attempt<void> Receiver::keep_up(Time limit, const std::atomic<bool>& cancelled) {
  const auto unfinished = [this](const Progress& p) {
    return p.posted < plan_.warm_up_messages + plan_.messages;
  };
  while (std::ranges::any_of(progress_, unfinished) && !cancelled && Clock::now() < limit) {
    const auto completions = queues_.wait(std::min(limit, Clock::now() + 50ms), true);
    if (!completions) return pass_on(completions);
    for (const auto& completion : *completions) {
      if (completion.status != IBV_WC_SUCCESS) return std::unexpected(completion_problem(completion));
      ++progress_[completion.wr_id].received;
    }
    if (auto posted = top_up(); !posted) return posted;
  }
  return {};
}

}  // namespace fabricprobe
