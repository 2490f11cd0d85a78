#include "tests/sim/loop.hpp"

#include <ctime>
#include <queue>

namespace fabricprobe::sim {

struct Bed::Sleeper {
  using Handler = asio::async_result<asio::use_awaitable_t<>, void()>::handler_type;

  std::optional<Handler> handler;  // until it has woken
};

namespace {

struct Event {
  Time at;
  uint64_t turn = 0;
  std::shared_ptr<Bed::Sleeper> sleeper;

  bool operator>(const Event& other) const { return std::tie(at, turn) > std::tie(other.at, other.turn); }
};

Time simulated_now = kBoot;
Duration wall_offset{};
uint64_t turns = 0;
bool has_new_coroutines = false;
std::priority_queue<Event, std::vector<Event>, std::greater<>> events;

void run_until(Time end) {
  while (true) {
    if (std::exchange(has_new_coroutines, false)) {
      loop().restart();
      loop().poll();
      continue;
    }
    if (events.empty() || events.top().at > end) return;
    const auto sleeper = events.top().sleeper;
    const auto at = events.top().at;
    events.pop();
    if (!sleeper->handler) continue;
    simulated_now = std::max(simulated_now, at);
    auto handler = std::move(*sleeper->handler);
    sleeper->handler.reset();
    handler();
  }
}

}  // namespace

asio::io_context& loop() {
  static asio::io_context context(ASIO_CONCURRENCY_HINT_UNSAFE);
  return context;
}

void run_for(Duration time) {
  const auto end = simulated_now + time;
  run_until(end);
  simulated_now = end;
}

void run_out() {
  run_until(Time::max());
  simulated_now = kBoot;
}

void set_date(WallTime date) { wall_offset = date.time_since_epoch(); }

Async<> Bed::sleep(Time limit) {
  sleeper_ = std::make_shared<Sleeper>();
  if (limit != Time::max()) wake_at(limit);
  const auto park = [sleeper = sleeper_.get()](Sleeper::Handler handler) {
    sleeper->handler.emplace(std::move(handler));
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(park, asio::use_awaitable);
}

void Bed::wake_at(Time at) {
  if (sleeper_) events.push({at, ++turns, sleeper_});
}

}  // namespace fabricprobe::sim

namespace fabricprobe {

struct Signal::Timer : sim::Bed {};

Signal::Signal(asio::io_context& /*loop*/) : timer_(std::make_unique<Timer>()) {}
Signal::~Signal() = default;

void Signal::raise() {
  if (!std::exchange(raised_, true)) timer_->wake_at(Clock::now());
}

Async<bool> Signal::wait(Time limit) {
  if (!raised_) co_await timer_->sleep(limit);
  co_return std::exchange(raised_, false);
}

Async<> sleep_for(Duration time) { return sim::Bed().sleep(Clock::now() + time); }

void detach(asio::io_context& loop, Async<> work) {
  sim::has_new_coroutines = true;
  asio::co_spawn(loop, std::move(work), [](const std::exception_ptr& escaped) {
    if (escaped) std::rethrow_exception(escaped);
  });
}

}  // namespace fabricprobe

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  using namespace fabricprobe;
  const auto since =
      sim::simulated_now.time_since_epoch() + (clock == CLOCK_REALTIME ? sim::wall_offset : 0s);
  *time = {since / 1s, (since % 1s).count()};
  return 0;
}
