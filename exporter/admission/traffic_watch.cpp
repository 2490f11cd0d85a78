#include "exporter/admission/traffic_watch.hpp"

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

uint64_t growth(uint64_t before, uint64_t after) { return after >= before ? after - before : after; }

}  // namespace

void TrafficWatch::sample(const std::optional<Traffic>& traffic, Rate line_rate, Time at) {
  if (at < last_sample_) return;
  const auto before = std::exchange(last_traffic_, traffic);
  const auto from = std::exchange(last_sample_, at);
  if (!traffic) return;
  if (!watched_since_) watched_since_ = at;
  if (!before) return;
  const auto moved = std::max(growth(before->transmitted, traffic->transmitted),
                              growth(before->received, traffic->received));
  if (at > own_from_ && (own_transfers_ > 0 || from < own_until_)) {
    own_unseen_ -= static_cast<int64_t>(moved);
    return;
  }
  // Some NICs update their counters only once a second. The tenth is for headers.
  if (const auto unseen = std::exchange(own_unseen_, 0); unseen > 0) {
    excused_ = (from > excused_until_ ? 0 : excused_) + unseen + unseen / 10;
    excused_until_ = own_until_ + kExcuseLifetime;
  }

  if (from > excused_until_) excused_ = 0;
  const auto own = std::min(moved, excused_);
  excused_ -= own;
  const auto threshold = std::min(line_rate * kJobShare, kSurelyAJob);
  if (moved - own > threshold.bytes_in(std::max(at - from, kShortestInterval))) last_used_ = at;
}

void TrafficWatch::own_transfer_begins(Time now) {
  if (own_transfers_++ == 0 && last_sample_ >= own_until_) own_from_ = now;
}

void TrafficWatch::own_transfer_ends(Time now, uint64_t bytes) {
  own_unseen_ += static_cast<int64_t>(bytes);
  --own_transfers_;
  own_until_ = now + kSettleTime;
}

void TrafficWatch::excuse(uint64_t bytes, Time now) {
  if (last_sample_ > excused_until_) excused_ = 0;
  // Capped, so that a steady stream of probes cannot build up an excuse for a job.
  excused_ = std::min(excused_ + bytes, std::max({excused_, bytes, kMiB / 2}));
  excused_until_ = now + kExcuseLifetime;
}

std::optional<Reason> TrafficWatch::occupied(Duration quiet_period, Time now, Duration first_watch) const {
  if (quiet_period == 0s) return std::nullopt;
  if (!last_traffic_) return Reason::traffic_unknown;
  if (used_since(now - quiet_period)) return Reason::busy;
  if (now - *watched_since_ < std::min(quiet_period, first_watch)) return Reason::starting;
  return std::nullopt;
}

}  // namespace fabricprobe
