#include "exporter/core/schedule/scheduler.hpp"

#include "probe/base/random.hpp"
#include "probe/verbs/address.hpp"

namespace fabricprobe {
namespace {

// With 1 node in 20 idle, a minute at this pace is all but sure to find one. A try is only a greeting.
constexpr size_t kTriesPerSlot = 32;
constexpr size_t kTriesBeforeSlowing = 12 * kTriesPerSlot;
constexpr size_t kSlowTriesPerSlot = 4;

// Whether another peer could give the reading that this one did not.
bool wants_stand_in(const ProbeResult& result) {
  return result.transfer && result.caused_by == Role::responder && !result.has(Reason::rail_unmatched) &&
         !result.has(Reason::address_mismatch) && !result.has(Reason::lease);
}

}  // namespace

void Scheduler::configure(Membership membership, ScheduleRules rules) {
  membership_ = std::move(membership);
  rules_ = std::move(rules);
  tournament_ = Tournament(membership_.cluster->members().size());
  tries_left_ = 0;
}

std::optional<size_t> Scheduler::partner_in(uint64_t slot) const {
  return membership_.has_peers() ? tournament_.partner(*membership_.index, slot) : std::nullopt;
}

// Pairs that all start together collide on the uplinks, so each pair has its own moment in each slot. The
// later of its two nodes starts when the earlier should be done.
WallTime Scheduler::start_in(uint64_t slot) const {
  const uint64_t self = membership_.index.value_or(0);
  const uint64_t partner = partner_in(slot).value_or(self);
  const auto turn = std::min(meeting_time_, rules_.slot / 4);
  const auto offset =
      scaled(rules_.slot - 2 * turn,
             unit_interval(mix(mix(slot) ^ std::min(self, partner) << 32 ^ std::max(self, partner))));
  return WallTime(rules_.slot * static_cast<int64_t>(slot) + offset + (self > partner ? turn : 0s));
}

Task Scheduler::task_for(uint64_t slot, Purpose purpose, const std::string& responder) const {
  Task task{.purpose = purpose, .initiator = membership_.name, .responder = responder};
  task.flow_label = flow_label_from(mix(mix(slot) + membership_.index.value_or(0)));
  // A pair meets in the same round of every tournament, so the turns must move on between tournaments too.
  const uint64_t rounds = std::max<size_t>(tournament_.rounds(), 1);
  const uint64_t turn = slot % rounds + slot / rounds;
  const size_t kinds = std::max<size_t>(rules_.kinds.size(), 1);
  if (!rules_.kinds.empty()) task.transfer = rules_.kinds[turn % kinds];
  if (rules_.cross_rail && purpose == Purpose::scheduled && turn / kinds % 2 == 1)
    task.rail_shift = turn / kinds / 2 + 1;
  return task;
}

std::optional<Task> Scheduler::due(WallTime now, std::span<const PortId> idle_ports) {
  if (running_) return std::nullopt;
  const auto slot = slot_at(now);
  std::optional<Task> task;
  if (slot != last_slot_ && now >= start_in(slot)) {
    last_slot_ = slot;
    unmeasured_.clear();
    if (!membership_.has_peers()) {
      task = task_for(slot, Purpose::scheduled, membership_.name);
      task->rail_shift = 0;
    } else if (const auto partner = partner_in(slot)) {
      task = task_for(slot, Purpose::scheduled, membership_.cluster->members()[*partner]);
    } else {
      unmeasured_.assign(idle_ports.begin(), idle_ports.end());
    }
    const size_t others =
        membership_.has_peers() && !rules_.kinds.empty() ? membership_.cluster->members().size() - 1 : 0;
    tries_left_ =
        std::min(others, fruitless_tries_ < kTriesBeforeSlowing ? kTriesPerSlot : kSlowTriesPerSlot);
  }
  if (!task && last_slot_) task = stand_in(*last_slot_, idle_ports);
  running_ = task.has_value();
  return task;
}

std::optional<Task> Scheduler::stand_in(uint64_t slot, std::span<const PortId> idle_ports) {
  std::erase_if(unmeasured_, [&](const PortId& port) { return !std::ranges::contains(idle_ports, port); });
  for (; !unmeasured_.empty() && tries_left_ > 0; ++stand_in_rank_) {
    --tries_left_;
    const auto candidate = membership_.cluster->nearness().outward(*membership_.index, stand_in_rank_);
    if (candidate == partner_in(slot)) continue;
    auto task = task_for(slot, Purpose::stand_in, membership_.cluster->members()[candidate]);
    task.ports = unmeasured_;
    return task;
  }
  return std::nullopt;
}

void Scheduler::done(const Task& task, std::span<const ProbeResult> results) {
  running_ = false;
  unmeasured_.clear();
  for (const auto& result : results) {
    if (wants_stand_in(result)) unmeasured_.push_back(result.ends[Role::initiator].port);
  }
  if (task.purpose == Purpose::scheduled) {
    if (unmeasured_.empty()) stand_in_rank_ = fruitless_tries_ = 0;
  } else if (unmeasured_.empty()) {
    fruitless_tries_ = 0;
  } else {
    ++stand_in_rank_;
    ++fruitless_tries_;
  }
}

Duration Scheduler::time_to_next(WallTime now) const {
  if (running_) return rules_.slot;
  const auto slot = slot_at(now);
  return std::max<Duration>(start_in(slot == last_slot_ ? slot + 1 : slot) - now, 0s);
}

std::optional<std::string> Scheduler::next_partner(WallTime now) const {
  const auto slot = slot_at(now);
  const auto partner = partner_in(slot == last_slot_ ? slot + 1 : slot);
  return partner ? std::optional(membership_.cluster->members()[*partner]) : std::nullopt;
}

}  // namespace fabricprobe
