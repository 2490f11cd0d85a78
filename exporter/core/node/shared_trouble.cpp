#include "exporter/core/node/shared_trouble.hpp"

#include <ranges>

#include "exporter/core/node/local_port.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kNearGreetings = 4;
constexpr size_t kFarGreetings = 7;
// The others notice their own ports within this.
constexpr Duration kFirstRound = 500ms;
constexpr int kLongestRoundSlots = 12;

std::optional<Reason> condition_of(const PortView& port) {
  return port.condition.transform([](const Problem& p) { return p.reason; });
}

}  // namespace

std::vector<size_t> SharedTrouble::due(const Membership& membership, std::span<const LocalPort> ports,
                                       Duration slot, Time now) {
  troubles_.resize(ports.size());
  for (auto&& [port, known] : std::views::zip(ports, troubles_)) {
    const std::pair trouble(port.conditions.last_flap(), condition_of(port.view));
    if (std::exchange(known, trouble) == trouble) continue;
    news_at_ = now;
    next_round_ = std::min(next_round_, now + kFirstRound);
  }
  if (now < next_round_ || under_way_ > 0 || !membership.has_peers()) return {};

  const auto nodes = membership.cluster->members().size();
  asked_.clear();
  bool lasts = false;
  for (const auto& port : ports) {
    const auto flap = port.conditions.last_flap();
    if (!port.view.condition && !(flap && now < *flap + 2 * kThresholds.one_outage)) continue;
    lasts = true;
    for (size_t rank = 0; rank < kNearGreetings; ++rank)
      asked_[membership.cluster->nearness(port.view.rail).outward(*membership.index, rank)];
  }
  // Ever less often, as the news ages.
  next_round_ = lasts ? now + std::clamp<Duration>(now - news_at_, 1s,
                                                   kLongestRoundSlots * std::max<Duration>(slot, 1s))
                      : Time::max();
  for (size_t i = 0; lasts && i < kFarGreetings; ++i)
    asked_[(*membership.index + 1 + (2 * i + 1) * (nodes - 1) / (2 * kFarGreetings)) % nodes].from_afar =
        true;
  under_way_ = asked_.size();
  return asked_ | std::views::keys | std::ranges::to<std::vector>();
}

void SharedTrouble::met(size_t member, std::span<const PortView> theirs, Time now) {
  const auto asked = asked_.find(member);
  if (asked == asked_.end()) return;
  asked->second.ports.clear();
  for (const auto& port : theirs) {
    asked->second.ports.push_back({port.rail, port.leaf, condition_of(port),
                                   port.went_down_ago.transform([&](Duration ago) { return now - ago; })});
  }
}

bool SharedTrouble::returned(std::span<LocalPort> ports, Time now) {
  if (--under_way_ > 0) return false;
  for (auto& port : ports) compare(port, now);
  asked_.clear();
  return true;
}

void SharedTrouble::compare(LocalPort& port, Time now) const {
  const auto flap = port.conditions.last_flap();
  const auto condition = condition_of(port.view);
  size_t together = 1;
  size_t afar = 0;
  size_t alike = 0;
  for (const auto& [member, asked] : asked_) {
    const auto theirs = std::ranges::find(asked.ports, port.view.rail, &TheirPort::rail);
    if (theirs == asked.ports.end()) continue;
    afar += asked.from_afar;
    alike += asked.from_afar && theirs->condition == condition;
    const bool other_leaf = port.view.leaf && theirs->leaf && theirs->leaf != port.view.leaf;
    together += flap && theirs->went_down && !other_leaf &&
                std::chrono::abs(*theirs->went_down - *flap) <= kThresholds.one_outage;
  }
  auto& sharing = port.sharing;
  sharing.widespread =
      alike + 1 >= kThresholds.nodes_of_one_outage && 2 * alike > afar ? condition : std::nullopt;
  std::erase_if(sharing.outages, [&](Time outage) { return outage + kThresholds.history < now; });
  if (together < kThresholds.nodes_of_one_outage) return;
  port.conditions.pardon_flaps(*flap - kThresholds.one_outage);
  sharing.outage = flap;
  if (sharing.outages.empty() || *flap > sharing.outages.back() + kThresholds.one_outage)
    sharing.outages.push_back(*flap);
}

}  // namespace fabricprobe
