#include "exporter/core/diagnosis/uplink_watch.hpp"

namespace fabricprobe {
namespace {

constexpr uint64_t kFirstTraces = 16;
constexpr size_t kMostUplinks = 128;

}  // namespace

bool UplinkWatch::is_new() const { return turn_ < kFirstTraces && failures_ < kThresholds.strikes; }

bool UplinkWatch::is_urgent() const {
  return to_probe_ ||
         (failures_ < kThresholds.most_skips && std::ranges::any_of(uplinks_, &Uplink::is_sought));
}

Task UplinkWatch::next(InquiryContext& context) {
  const auto& self = context.membership.name;
  expected_.clear();
  // As a first attempt, so that a failure is looked into like any other.
  if (auto route = std::exchange(to_probe_, std::nullopt)) {
    route->link.transfer = latest_->transfer;
    auto task = cable_check(route->link, route->flow_label, self);
    task.purpose = Purpose::stand_in;
    task.single_route = false;
    return task;
  }
  auto link = *latest_;
  link.transfer.reset();
  const bool explores = is_new() || is_urgent() || uplinks_.empty() || turn_ % 3 == 0;
  ++turn_;
  if (explores) return cable_check(link, context.fresh_label(), self, TracePlan());
  // A label returns to its old uplink with the repair.
  auto& uplink = *std::ranges::min_element(uplinks_, {}, [&](const Uplink& each) {
    return std::pair(turn_ % 3 == 0 || !each.withdrawn, each.turn);
  });
  uplink.turn = turn_;
  expected_ = uplink.address();
  const bool is_member = context.membership.cluster->members().find(uplink.route.link.peer).has_value();
  if (uplink.withdrawn || !is_member)
    return cable_check(link, context.fresh_label(), self, TracePlan{1, std::exchange(expected_, {})});
  return cable_check(uplink.route.link, uplink.route.flow_label, self, TracePlan());
}

void UplinkWatch::record(const ProbeResult* result, Time now) {
  // A switch that is silent may be any of them.
  if (result == nullptr || result->hops.size() < 3 || result->hops[1].empty()) {
    failures_ += result == nullptr || result->purpose == Purpose::cable_check;
    return;
  }
  failures_ = 0;
  const auto& [mine, theirs] = result->ends.items;
  record_trace({{mine.port, theirs.node, theirs.port}, result->flow_label, result->hops}, now);
}

void UplinkWatch::record_trace(const TracedRoute& route, Time now) {
  const auto& address = route.hops[1];
  for (auto& uplink : uplinks_) {
    const auto& old = uplink.route;
    numbered_ |= old.link.peer == route.link.peer && !old.hops.back().empty() && !route.hops.back().empty() &&
                 old.hops.back() != route.hops.back();
    // When one uplink goes, labels move between the others too. So all are in doubt when any label has moved.
    if (!expected_.empty() && expected_ != address && !uplink.misses) uplink.misses = 0;
    if (uplink.is_sought() && ++*uplink.misses >= kThresholds.misses_to_withdraw * uplinks_.size())
      uplink.withdrawn = now;
  }
  if (expected_ == address) to_probe_ = route;
  const auto known = std::ranges::find(uplinks_, address, &Uplink::address);
  if (known != uplinks_.end()) {
    *known = {route, turn_};
  } else if (uplinks_.size() < kMostUplinks) {
    uplinks_.push_back({route, turn_});
  }
}

void UplinkWatch::add_warnings(std::vector<Fault>& warnings, const std::string& rail,
                               const InquiryContext& context) const {
  for (const auto& uplink : uplinks_) {
    if (!uplink.withdrawn) continue;
    warnings.push_back({.port = uplink.route.link.port,
                        .rail = rail,
                        .warning = true,
                        .reason = Reason::withdrawn,
                        .direction = Direction::transmit,
                        .blame = Blame::path,
                        .since = *uplink.withdrawn,
                        .evidence = {.detail = "no route takes it any more"},
                        .cable = Cable::between(uplink.route.hops[0], uplink.address(), numbered_, true,
                                                *context.switches)});
  }
}

}  // namespace fabricprobe
