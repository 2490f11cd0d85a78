#include "exporter/host/threads/future.hpp"

#include <asio/steady_timer.hpp>

// The simulator links its own version of this file, in which time jumps.

namespace fabricprobe {

struct Signal::Timer : asio::steady_timer {
  using asio::steady_timer::steady_timer;
};

Signal::Signal(asio::io_context& loop) : timer_(std::make_unique<Timer>(loop)) {}
Signal::~Signal() = default;

void Signal::raise() {
  raised_ = true;
  timer_->cancel();
}

Async<bool> Signal::wait(Time limit) {
  if (!raised_) {
    std::error_code cancelled;
    timer_->expires_at(limit);
    co_await timer_->async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  }
  co_return std::exchange(raised_, false);
}

Async<> sleep_for(Duration time) {
  asio::steady_timer timer(co_await asio::this_coro::executor, time);
  co_await timer.async_wait(asio::use_awaitable);
}

void detach(asio::io_context& loop, Async<> work) {
  asio::co_spawn(loop, std::move(work), [](const std::exception_ptr& escaped) {
    if (escaped) std::rethrow_exception(escaped);
  });
}

}  // namespace fabricprobe
