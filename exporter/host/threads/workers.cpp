#include "exporter/host/threads/workers.hpp"

#include "probe/hardware/locality.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostThreads = 128;

}  // namespace

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
}

void Workers::enqueue(Item item) {
  {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(item));
    if (queue_.size() > idle_ && threads_.size() < kMostThreads) threads_.emplace_back([this] { work(); });
  }
  wake_.notify_one();
}

void Workers::work() {
  std::optional<int> numa_node;
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    --idle_;
    if (stopping_) return;
    {
      const auto item = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      if (item.numa_node && std::exchange(numa_node, item.numa_node) != item.numa_node)
        bind_thread_to_numa_node(*numa_node);
      item.work();
    }
    lock.lock();
  }
}

}  // namespace fabricprobe
