#pragma once

#include "exporter/check/sweeper/participants.hpp"
#include "exporter/core/sweep/coverage.hpp"
#include "exporter/core/sweep/crowding.hpp"
#include "exporter/core/sweep/sweep_judge.hpp"

namespace fabricprobe {

struct SweepOptions {
  SweepShape shape;
  Tuning tuning;
  std::optional<Duration> soak;
  uint64_t seed = fresh_seed();
};

// Takes the hosts through a plan: every step, then the retests, then another try at what is still in doubt.
class Sweeper {
 public:
  using Progress = std::function<void(std::string_view stage, double share_done)>;

  Sweeper(asio::io_context& loop, Participants& hosts, const SweepPlan& plan, SweepJudge& judge,
          CheckResults& findings, const SweepOptions& options,
          const std::shared_ptr<const SwitchAddresses>& switches, Progress progress);

  Async<> run();

 private:
  using Results = std::vector<std::vector<ProbeResult>>;  // one list for each meeting
  struct Route {
    PlannedMeeting meeting;
    Hops hops;
  };
  struct Errand {
    size_t initiator;
    Participants::Order order;
  };

  Async<> run_pass(std::optional<Time> soak_ends);
  Async<> run_round(std::vector<SweepStep> steps, std::optional<Time> soak_ends);
  Async<> run_what_is_left(SweepStep step);
  Async<> learn_leaves();
  Async<> cover_cables();
  Async<> probe_routes(std::vector<Route> routes);
  Async<> repeat_doubtful();
  bool may_crowd() const;
  Async<Results> run_step(const SweepStep& step);
  Async<Results> run_errands(std::vector<Errand> errands);
  Async<> run_and_trace(const SweepStep& step);
  Async<> investigate();
  Async<> run_retest(SweepJudge::Retest retest);
  Task tuned(Task task) const;
  Duration patience(size_t transfers) const;

  asio::io_context& loop_;
  Participants& hosts_;
  const SweepPlan& plan_;
  SweepJudge& judge_;
  const SweepOptions& options_;
  double pass_ratio_;
  Progress progress_;
  Random random_;
  Crowding crowding_;
  Coverage coverage_;
  std::vector<SweepStep> doubtful_;
  Duration lead_;
  Time clocks_due_{};
  size_t retests_running_ = 0;
  Signal retest_done_;
};

}  // namespace fabricprobe
