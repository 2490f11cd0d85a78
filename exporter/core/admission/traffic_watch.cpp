#include "exporter/core/admission/traffic_watch.hpp"

#include <algorithm>
#include <utility>

namespace fabricprobe {
namespace {

// Above keepalives and monitoring, and far below any job. On a fast link, 1% would already be a job.
constexpr double kJobShare = 0.01;
constexpr Rate kSurelyAJob = Rate::gigabits(1);
// Over less than this, a single keepalive would look like a high rate.
constexpr Duration kShortestInterval = 250ms;
constexpr Duration kExcuseLifetime = 2s;
// More than light probes and the rest of a halted transfer can be.
constexpr uint64_t kLateBytes = 4 * kMiB;

uint64_t growth(uint64_t before, uint64_t after) { return after >= before ? after - before : after; }

}  // namespace

uint64_t TrafficWatch::Meter::take_own(uint64_t moved, Time from, Time own_until) {
  if (from > excused_until) excused = 0;
  // What the counters did not show during the transfer may show later. The tenth is for headers.
  if (const auto unseen = std::exchange(own_unseen, 0); unseen > 0) {
    excused += unseen + unseen / 10;
    excused_until = own_until + kExcuseLifetime;
  }
  const auto own = from > excused_until ? 0 : std::min(moved, excused);
  excused -= own;
  return own;
}

void TrafficWatch::sample(const std::optional<Traffic>& traffic, Rate line_rate, Time at) {
  if (at < last_sample_) return;
  const auto before = std::exchange(last_traffic_, traffic);
  const auto from = std::exchange(last_sample_, at);
  if (!traffic) return;
  if (!watched_since_) watched_since_ = at;
  if (!before) return;
  const std::array sent{growth(before->transmitted, traffic->transmitted),
                        growth(before->netdev_transmitted, traffic->netdev_transmitted)};
  const std::array received{growth(before->received, traffic->received),
                            growth(before->netdev_received, traffic->netdev_received)};
  const bool during_own_transfer = at > own_from_ && (own_transfers_ > 0 || from < own_until_);
  auto threshold = std::min(line_rate * kJobShare, kSurelyAJob);
  if (from < paced_until_) threshold.bytes_per_second += own_pace_.bytes_per_second;
  for (size_t i = 0; i < meters_.size(); ++i) {
    // A check runs both directions at once, and each must use up its own excuse.
    const auto [less, moved] = std::minmax(sent[i], received[i]);
    const auto both_ways = moved + (overlapped_ ? less : 0);
    if (during_own_transfer) {
      meters_[i].own_unseen -= static_cast<int64_t>(both_ways);
      continue;
    }
    const auto own = std::min(moved, meters_[i].take_own(both_ways, from, own_until_));
    counts_late_ |= own > kLateBytes;
    if (moved - own <= threshold.bytes_in(std::max(at - from, kShortestInterval))) continue;
    last_used_ = at;
    if (from >= agent_until_) last_job_ = at;
  }
}

bool TrafficWatch::settled(Time now) const {
  return own_transfers_ == 0 && now >= own_until_ + (counts_late_ ? kLateSettleTime : 0s);
}

void TrafficWatch::own_transfer_begins(Time now) {
  const bool is_first = own_transfers_++ == 0 && last_sample_ >= own_until_;
  if (is_first) own_from_ = now;
  overlapped_ = !is_first;
}

void TrafficWatch::own_transfer_ends(Time now, uint64_t bytes) {
  for (auto& meter : meters_) meter.own_unseen += static_cast<int64_t>(bytes);
  --own_transfers_;
  own_until_ = now + kSettleTime;
}

void TrafficWatch::excuse(uint64_t bytes, Time now) {
  for (auto& [own_unseen, excused, excused_until] : meters_) {
    if (last_sample_ > excused_until) excused = 0;
    // Capped, so that a steady stream of probes cannot build up an excuse for a job.
    excused = std::min(excused + bytes, std::max({excused, bytes, kMiB / 2}));
    excused_until = now + kExcuseLifetime;
  }
}

void TrafficWatch::excuse(Rate pace, Time until) {
  // Counters that change once a second can show twice the pace.
  own_pace_ = pace * 2;
  paced_until_ = until + kLateSettleTime;
}

bool TrafficWatch::met_other_traffic(uint64_t bytes) {
  const auto unseen = meters_.front().own_unseen;
  const auto half = static_cast<int64_t>(bytes / 2);
  counts_late_ |= unseen > half;
  return unseen < -half;
}

std::optional<Reason> TrafficWatch::occupied(Duration quiet_period, Time now, Duration first_watch) const {
  if (quiet_period == 0s) return std::nullopt;
  if (!last_traffic_) return Reason::traffic_unknown;
  if (used_since(now - quiet_period)) return Reason::busy;
  if (now - *watched_since_ < std::min(quiet_period, first_watch)) return Reason::starting;
  return std::nullopt;
}

}  // namespace fabricprobe
