#pragma once

#include "tests/sim/model.hpp"

namespace fabricprobe::sim {

// One node's part in a job: it sends and receives for the first part of each step, and is then silent.
struct Job {
  Time since;
  Duration step{};
  Duration exchange{};
  double load = 0;  // while it exchanges, as a share of the line rate
  std::optional<size_t> only_rail;
  uint64_t seed = 0;  // of the routes of its flows, which stay as they are for its life

  static Job of(JobShape shape, Dice& dice, Time now) {
    if (shape == JobShape::mixed) shape = static_cast<JobShape>(dice.below(index_of(JobShape::mixed)));
    Job job{now, 6s, 2s, 0.5, std::nullopt, dice.next()};
    if (shape == JobShape::short_gaps) job = {now, 240ms, 100ms, 0.8, std::nullopt, job.seed};
    if (shape == JobShape::all_to_all) job = {now, 8ms, 3ms, 0.8, std::nullopt, job.seed};
    if (shape == JobShape::trickle) job = {now, 1s, 1s, 0.02, std::nullopt, job.seed};
    if (shape == JobShape::saturating) job = {now, 1s, 1s, 1, std::nullopt, job.seed};
    if (shape == JobShape::one_rail) job.only_rail = dice.below(kRails);
    const double pace = dice.between(0.7, 1.4);
    job.step = scaled(job.step, pace);
    job.exchange = scaled(job.exchange, pace);
    return job;
  }

  bool uses(size_t rail) const { return !only_rail || only_rail == rail; }
  Duration time_exchanging(Time until) const {
    const auto age = std::max<Duration>(until - since, 0s);
    return age / step * exchange + std::min(age % step, exchange);
  }
  bool exchanges(size_t rail, Time now) const { return uses(rail) && (now - since) % step < exchange; }
  bool exchanges_during(size_t rail, Time from, Duration time) const {
    return uses(rail) && time_exchanging(from + time) > time_exchanging(from);
  }
};

}  // namespace fabricprobe::sim
