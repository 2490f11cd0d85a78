#pragma once

#include <coroutine>
#include <exception>
#include <queue>
#include <utility>
#include <vector>

#include "probe/base/units.hpp"

namespace fabricprobe::sim {

// A coroutine that begins when it is awaited or detached, and frees itself at its end.
class [[nodiscard]] Process {
 public:
  struct promise_type {
    struct End : std::suspend_always {
      static std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        const auto next = self.promise().caller;
        self.destroy();
        return next;
      }
    };

    Process get_return_object() { return Process(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static End final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
  };

  void detach() const { handle_.resume(); }

  static bool await_ready() { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const {
    handle_.promise().caller = caller;
    return handle_;
  }
  static void await_resume() {}

 private:
  explicit Process(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

// Simulated time. It jumps from each sleeper's waking to the next.
class Loop {
 public:
  struct Sleep : std::suspend_always {
    Loop* loop;
    Time until;

    void await_suspend(std::coroutine_handle<> sleeper) const { loop->resume_at(until, sleeper); }
  };

  Time now() const { return now_; }
  Sleep sleep(Duration time) { return {{}, this, now_ + time}; }
  void resume_at(Time at, std::coroutine_handle<> sleeper) { events_.push({at, sleeper}); }

  void run_for(Duration time) {
    const auto end = now_ + time;
    while (!events_.empty() && events_.top().at <= end) step();
    now_ = end;
  }

  // A process that would go on for ever asks this.
  bool running() const { return running_; }
  // Lets every process come to its end.
  void stop() {
    running_ = false;
    while (!events_.empty()) step();
  }

 private:
  struct Event {
    Time at;
    std::coroutine_handle<> sleeper;

    bool operator<(const Event& other) const { return at > other.at; }
  };

  void step() {
    const auto event = events_.top();
    events_.pop();
    now_ = event.at;
    event.sleeper.resume();
  }

  // As on a real host, the steady clock is well past zero when the exporter starts.
  Time now_{1h};
  bool running_ = true;
  std::priority_queue<Event> events_;
};

}  // namespace fabricprobe::sim
