#pragma once

#include "exporter/check/sweeper/participants.hpp"
#include "exporter/core/sweep/sweep_judge.hpp"

namespace fabricprobe {

struct SweepOptions {
  SweepShape shape;
  Tuning tuning;
  std::optional<Duration> soak;
};

// Takes the hosts through a plan: every step, then the retests, then another try at what is still in doubt.
class Sweeper {
 public:
  using Progress = std::function<void(std::string_view stage, double share_done)>;

  Sweeper(asio::io_context& loop, Participants& hosts, SweepJudge& judge, const SweepOptions& options,
          double pass_ratio, Progress progress);

  Async<> run(const SweepPlan& plan);

 private:
  Async<> run_pass(const SweepPlan& plan, std::optional<Time> soak_ends);
  Async<> run_step(const SweepStep& step);
  Async<> trace_routes(const SweepStep& step, std::span<const std::vector<ProbeResult>> results);
  Async<> investigate();
  Async<> run_retest(SweepJudge::Retest retest);
  Task tuned(Task task) const;
  Duration patience(size_t transfers) const;

  asio::io_context& loop_;
  Participants& hosts_;
  SweepJudge& judge_;
  const SweepOptions& options_;
  double pass_ratio_;
  Progress progress_;
  Random random_;
  Duration lead_;
  Time clocks_due_{};
  size_t retests_running_ = 0;
  Signal retest_done_;
};

}  // namespace fabricprobe
