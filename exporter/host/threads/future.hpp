#pragma once

#include <utility>  // Asio 1.22 uses std::exchange without it

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/redirect_error.hpp>
#include <asio/use_awaitable.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "probe/base/units.hpp"

namespace fabricprobe {

template <typename T = void>
using Async = asio::awaitable<T>;

// Wakes a coroutine on the loop. A signal is kept until someone waits for it.
class Signal {
 public:
  explicit Signal(asio::io_context& loop);
  ~Signal();

  void raise();
  // Says whether it was raised before `limit`.
  Async<bool> wait(Time limit);

 private:
  struct Timer;

  std::unique_ptr<Timer> timer_;
  bool raised_ = false;
};

// A value that will be set on the loop. Copies share it.
template <typename T>
class Future {
 public:
  explicit Future(asio::io_context& loop) : state_(std::make_shared<State>(loop)) {}

  void set(T value) const {
    state_->value.emplace(std::move(value));
    state_->ready.raise();
  }
  // Nothing if `limit` comes first. Takes the value, so it is for one caller.
  Async<std::optional<T>> get(Time limit = Time::max()) const { return take(state_, limit); }

 private:
  struct State {
    explicit State(asio::io_context& loop) : ready(loop) {}
    Signal ready;
    std::optional<T> value;
  };

  static Async<std::optional<T>> take(std::shared_ptr<State> state, Time limit) {
    co_await state->ready.wait(limit);
    co_return std::move(state->value);
  }

  std::shared_ptr<State> state_;
};

Async<> sleep_for(Duration time);

// Runs a coroutine to its end. An exception that escapes it is a bug, and ends the program.
void detach(asio::io_context& loop, Async<> work);

template <typename T>
Future<T> start(asio::io_context& loop, Async<T> work) {
  Future<T> future(loop);
  detach(loop, [](Future<T> result, Async<T> pending) -> Async<> {
    result.set(co_await std::move(pending));
  }(future, std::move(work)));
  return future;
}

// Runs them side by side. The values come in their order.
template <typename T>
Async<std::vector<T>> all_of(asio::io_context& loop, std::vector<Async<T>> works) {
  std::vector<T> values;
  std::vector<Future<T>> futures;
  for (size_t i = 1; i < works.size(); ++i) futures.push_back(start(loop, std::move(works[i])));
  if (!works.empty()) values.push_back(co_await std::move(works.front()));
  for (const auto& future : futures) {
    auto value = co_await future.get();
    values.push_back(std::move(*value));
  }
  co_return values;
}

}  // namespace fabricprobe
