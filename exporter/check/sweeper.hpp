#pragma once

#include "exporter/check/check.hpp"
#include "exporter/check/crew.hpp"
#include "exporter/sweep/ledger.hpp"

namespace fabricprobe {

// Takes a crew through a plan: every step, then the retests, then another try at what is still in doubt.
class Sweeper {
 public:
  using Progress = std::function<void(std::string_view stage, double share_done)>;

  Sweeper(asio::io_context& loop, Crew& crew, Ledger& ledger, const CheckOptions& options, double pass_ratio,
          Progress progress);

  Async<> run(const SweepPlan& plan);

 private:
  Async<> run_pass(const SweepPlan& plan, std::optional<Time> soak_ends);
  Async<> run_step(const SweepStep& step);
  Async<> investigate();
  Async<> run_retest(Ledger::Retest retest);
  Task tuned(Task task) const;
  Duration patience(size_t transfers) const;

  asio::io_context& loop_;
  Crew& crew_;
  Ledger& ledger_;
  const CheckOptions& options_;
  double pass_ratio_;
  Progress progress_;
  Random random_;
  Duration lead_;
  Time clocks_due_{};
  size_t retests_running_ = 0;
  Signal retest_done_;
};

}  // namespace fabricprobe
