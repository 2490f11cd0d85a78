#pragma once

#include <utility>

#include "exporter/config/hosts/switch_addresses.hpp"
#include "exporter/core/diagnosis/thresholds.hpp"
#include "exporter/core/schedule/scheduler.hpp"
#include "probe/base/random.hpp"
#include "probe/verbs/address.hpp"

namespace fabricprobe {

// What the inquiries of one node share.
struct InquiryContext {
  Membership membership;
  Duration slot = 5s;
  Random random{0};
  std::shared_ptr<const SwitchAddresses> switches = std::make_shared<SwitchAddresses>();

  // An immediate repeat would collide again with whatever the first attempt collided with.
  Duration jitter() { return random.between(500ms, 1s); }
  uint32_t fresh_label() { return flow_label_from(random.next()); }
};

struct Step {
  Task task;
  Duration delay{};
};

// The one task that a case has waiting or under way.
class PendingTask {
 public:
  PendingTask() = default;

  void plan(Step step, Time now) { *this = PendingTask(std::move(step.task), now + step.delay); }
  // The answer to a task that is under way will be ignored.
  void drop() { *this = {}; }
  // The task, if it is due; it is then under way with the next id.
  std::optional<Task> launch(Time now, uint64_t& last_id) {
    if (!task_ || now < due_) return std::nullopt;
    task_->id = under_way_ = ++last_id;
    return std::exchange(task_, std::nullopt);
  }
  // Whether `id` is the task under way, which then no longer is.
  bool returns(uint64_t id) { return under_way_ == id && std::exchange(under_way_, 0) != 0; }

  bool under_way() const { return under_way_ != 0; }
  bool idle() const { return !task_ && !under_way(); }
  Time due() const { return task_ ? due_ : Time::max(); }

 private:
  PendingTask(Task task, Time due) : task_(std::move(task)), due_(due) {}

  std::optional<Task> task_;
  Time due_{};
  uint64_t under_way_ = 0;
};

inline Duration wait_after_skip(const ProbeResult* result, InquiryContext& context) {
  const bool passing = result != nullptr &&
                       (result->has(Reason::host_stall) || result->has(Reason::lease) || result->failed());
  return passing ? context.jitter() : context.slot + context.jitter();
}

}  // namespace fabricprobe
