#pragma once

#include "exporter/host/threads/future.hpp"

// Simulated time, which jumps from each sleeper's waking to the next. loop.cpp takes the place of the
// system's clocks and of exporter/host/threads/future.cpp, so shipped coroutines run on it unchanged.

namespace fabricprobe::sim {

// As on a real host, the steady clock is well past zero when the exporter starts.
constexpr Time kBoot{1h};

asio::io_context& loop();
void run_for(Duration time);
// Lets every coroutine come to its end.
void run_out();
// Of the wall clock at kBoot.
void set_date(WallTime date);

// Where one coroutine waits until another wakes it.
class Bed {
 public:
  struct Sleeper;

  Async<> sleep(Time limit = Time::max());
  void wake_at(Time at);

 private:
  std::shared_ptr<Sleeper> sleeper_;
};

}  // namespace fabricprobe::sim
