#include "probe/measure/light.hpp"

#include <algorithm>

namespace fabricprobe {
namespace {

// For each step, not for the whole probe: behind a job's traffic every round trip may queue.
constexpr Duration kStepDeadline = 250ms;
// Longer than a round trip on a real fabric, where a sleep and a wake-up would triple the reading.
constexpr Duration kSpin = 50us;
constexpr size_t kRoundTrips = 5;
constexpr uint32_t kSmallBytes = 8;

enum class Step : uint8_t { small, large_out, large_in };

class LightProbe {
 public:
  explicit LightProbe(const Wire& wire) : wire_(wire), flows_(wire.queues.size()) {}

  Measurement run(const Path& path) {
    exchange([](size_t) { return Step::small; });
    // A lost message blocks its QP for good, so the flows take the two directions in opposite order.
    exchange([](size_t i) { return i % 2 == 0 ? Step::large_out : Step::large_in; });
    exchange([](size_t i) { return i % 2 == 0 ? Step::large_in : Step::large_out; });

    Measurement result;
    const auto working = std::ranges::find_if(flows_, [](const Flow& flow) { return !flow.problem; });
    if (working != flows_.end()) result.latency = median_round_trip(working - flows_.begin());
    const auto failed =
        std::ranges::find_if(flows_, [](const Flow& flow) { return flow.problem.has_value(); });
    if (failed == flows_.end()) return result;

    result.problem = failed->problem;
    result.failed_label = path.flow_labels[failed - flows_.begin()];
    result.another_label_passed = std::ranges::any_of(flows_, [](const Flow& flow) { return !flow.problem; });
    if (failed->step != Step::small && large_out_passed_ != large_in_passed_) {
      result.failed_direction = large_out_passed_ ? Direction::receive : Direction::transmit;
    }
    return result;
  }

 private:
  struct Flow {
    Step step = Step::small;
    bool waiting = false;
    std::optional<Problem> problem;
  };

  void exchange(auto step_of) {
    for (size_t i = 0; i < flows_.size(); ++i) {
      if (!flows_[i].problem) start(i, step_of(i));
    }
    finish(Clock::now());
  }

  std::optional<Duration> median_round_trip(size_t index) {
    std::vector<Duration> times;
    while (times.size() < kRoundTrips) {
      const auto began = Clock::now();
      start(index, Step::small);
      finish(began + kSpin);
      if (flows_[index].problem) return std::nullopt;
      times.push_back(Clock::now() - began);
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  // Every step ends in a READ, which is a whole round trip on any transport and needs no remote CPU.
  void start(size_t index, Step step) {
    const auto piece_of = [this](bool large) {
      return ibv_sge{wire_.buffer.scratch(), large ? uint32_t{Buffer::kScratchBytes} : kSmallBytes,
                     wire_.buffer.lkey()};
    };
    auto out = piece_of(true);
    auto in = piece_of(step == Step::large_in);
    std::array requests{request_for(IBV_WR_RDMA_WRITE, out, wire_.remote.buffer, wire_.remote.rkey),
                        request_for(IBV_WR_RDMA_READ, in, wire_.remote.buffer, wire_.remote.rkey)};
    requests[0].wr_id = requests[1].wr_id = index;
    requests[1].send_flags = IBV_SEND_SIGNALED;

    flows_[index] = {.step = step, .waiting = true};
    const auto posted =
        wire_.queues.post(index, std::span(requests).subspan(step == Step::large_out ? 0 : 1));
    if (!posted) flows_[index] = {.step = step, .problem = posted.error()};
  }

  void finish(Time spin_until) {
    const auto deadline = Clock::now() + kStepDeadline;
    while (std::ranges::any_of(flows_, &Flow::waiting)) {
      const bool spinning = Clock::now() < spin_until;
      const auto completions = spinning ? wire_.queues.poll() : wire_.queues.wait(deadline);
      if (!completions) return give_up([&](Step) { return completions.error(); });
      if (completions->empty() && !spinning) return give_up(silence);
      for (const auto& completion : *completions) take(completion);
    }
  }

  void take(const ibv_wc& completion) {
    auto& flow = flows_[completion.wr_id];
    if (!std::exchange(flow.waiting, false)) return;
    if (completion.status == IBV_WC_SUCCESS) {
      large_out_passed_ |= flow.step == Step::large_out;
      large_in_passed_ |= flow.step == Step::large_in;
    } else {
      flow.problem =
          completion.status == IBV_WC_RETRY_EXC_ERR ? silence(flow.step) : completion_problem(completion);
    }
  }

  void give_up(auto problem_of) {
    for (auto& flow : flows_) {
      if (std::exchange(flow.waiting, false)) flow.problem = problem_of(flow.step);
    }
  }

  static Problem silence(Step step) {
    if (step == Step::small) return {Reason::unreachable, "a small message got no answer"};
    return {Reason::mtu, "small messages pass, and full-MTU ones are lost"};
  }

  const Wire& wire_;
  std::vector<Flow> flows_;
  bool large_out_passed_ = false;
  bool large_in_passed_ = false;
};

}  // namespace

Measurement run_light_probe(const Wire& wire, const Path& path) { return LightProbe(wire).run(path); }

}  // namespace fabricprobe
