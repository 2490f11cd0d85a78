#pragma once

#include <gtest/gtest.h>

#include <asio/executor_work_guard.hpp>
#include <functional>
#include <stdexcept>

#include "exporter/host/threads/workers.hpp"

namespace fabricprobe {

// An event loop that runs only while a test waits for something. An exception of a coroutine reaches the
// test.
class WithLoop : public testing::Test {
 protected:
  void run_until(const std::function<bool()>& done) {
    for (const auto limit = Clock::now() + 30s; !done(); loop.run_one_until(limit)) {
      if (Clock::now() >= limit) throw std::runtime_error("the test waited in vain");
    }
  }

  template <typename T>
  T finish(Async<T> work) {
    std::optional<T> result;
    detach(loop, store(std::move(work), &result));
    run_until([&] { return result.has_value(); });
    return std::move(*result);
  }

  asio::io_context loop{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{loop.get_executor()};
  Workers workers{loop};

 private:
  template <typename T>
  static Async<> store(Async<T> work, std::optional<T>* result) {
    result->emplace(co_await std::move(work));
  }
};

}  // namespace fabricprobe
