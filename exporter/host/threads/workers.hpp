#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "exporter/host/threads/future.hpp"

#include <asio/post.hpp>

namespace fabricprobe {

// Threads for calls that can block: verbs, sysfs, DNS. A new one starts whenever all are taken, so that a
// call stuck on a dead rail holds up nothing else.
class Workers {
 public:
  explicit Workers(asio::io_context& loop) : loop_(loop) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  // Waits for the jobs under way.
  ~Workers();

  // What `job` has captured is released on the worker, before the future is set.
  template <typename Job>
  Future<std::invoke_result_t<Job>> run(Job job, std::optional<int> numa_node = std::nullopt) {
    Future<std::invoke_result_t<Job>> future(loop_);
    enqueue({numa_node, [this, future, job = std::optional(std::move(job))]() mutable {
               auto value = (*job)();
               job.reset();
               asio::post(loop_, [future = std::move(future), value = std::move(value)]() mutable {
                 future.set(std::move(value));
               });
             }});
    return future;
  }

 private:
  struct Item {
    std::optional<int> numa_node;
    std::function<void()> work;
  };

  void enqueue(Item item);
  void work();

  asio::io_context& loop_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Item> queue_;
  size_t idle_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace fabricprobe
