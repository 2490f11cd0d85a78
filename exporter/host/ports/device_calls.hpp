#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "probe/base/units.hpp"

namespace fabricprobe {

// The blocking calls that are under way on each device. Nothing can end one that hangs, but while it does,
// no more need be piled on it. Safe to use from several threads.
class DeviceCalls {
 public:
  struct Call {
    std::string device;
    std::string_view what;
    Time due;
  };

  // The call is under way until the result is let go.
  std::shared_ptr<const Call> begin(std::string device, std::string_view what, Duration patience) {
    auto call = std::make_shared<const Call>(Call{std::move(device), what, Clock::now() + patience});
    const std::scoped_lock lock(mutex_);
    std::erase_if(calls_, [](const auto& ended) { return ended.expired(); });
    calls_.push_back(call);
    return call;
  }

  // What has taken too long, if anything has.
  std::optional<std::string_view> overdue(const std::string& device) const {
    const auto now = Clock::now();
    const std::scoped_lock lock(mutex_);
    for (const auto& entry : calls_) {
      if (const auto call = entry.lock(); call && call->device == device && now >= call->due)
        return call->what;
    }
    return std::nullopt;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<const Call>> calls_;
};

}  // namespace fabricprobe
