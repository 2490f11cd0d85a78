#include "exporter/core/node/leaf_uplinks.hpp"

#include <ranges>

namespace fabricprobe {
namespace {

Fault fault_between(const SwitchPort& from, const SwitchPort& to, Reason reason, std::string detail) {
  const auto address = [](const SwitchPort& end) { return end.id + ":" + end.port; };
  return {.reason = reason,
          .direction = reason == Reason::link_errors ? Direction::transmit : Direction::both,
          .blame = Blame::path,
          .evidence = {.detail = std::move(detail)},
          // Two leaves that are cabled to each other both report the cable.
          .cable = Cable{std::min(address(from), address(to)), address(from), address(to), to_string(from),
                         to_string(to), true}};
}

}  // namespace

void LeafUplinks::Errors::update(const SeenUplink::End& end, Time now) {
  while (!rises.empty() && rises.front().first + kThresholds.history <= now) rises.pop_front();
  if (!end.errors) return;
  const bool rose = last && *end.errors > *last;
  if (rose) rises.emplace_back(now, *end.errors - *last);
  hit_ceiling = end.saturated && (hit_ceiling || rose);
  last = end.errors;
}

std::optional<std::string> LeafUplinks::Errors::trouble() const {
  if (hit_ceiling) return "its error counter has run to the ceiling; reset that after the repair";
  const auto sum = std::ranges::fold_left(rises | std::views::values, uint64_t{0}, std::plus());
  if (std::ssize(rises) < kThresholds.error_rises || sum < kThresholds.errors) return std::nullopt;
  return fmt::format("{} errors in {} readings", sum, rises.size());
}

void LeafUplinks::update(std::vector<SeenUplink> uplinks, Time now) {
  uplinks_ = std::move(uplinks);
  for (const auto& uplink : uplinks_) {
    auto& errors = errors_[uplink.near.port.port];
    // A link counts errors as it goes down and trains, and the cable may be another by then.
    if (uplink.lanes == 0) {
      errors = {};
      continue;
    }
    errors[0].update(uplink.near, now);
    errors[1].update(uplink.far, now);
  }
}

// Against the commonest among the uplinks to switches of the same model.
std::optional<std::string> LeafUplinks::why_slow(const SeenUplink& uplink) const {
  const auto shape = [](const SeenUplink& each) {
    return std::tuple(each.lanes * each.lane_gigabits, each.lanes, each.lane_gigabits);
  };
  auto alike = uplinks_ | std::views::filter([&](const SeenUplink& each) {
                 return each.lanes > 0 && each.far_model == uplink.far_model;
               });
  const auto usual = std::ranges::max(alike, {}, [&](const SeenUplink& each) {
    return std::pair(std::ranges::count(alike, shape(each), shape), shape(each));
  });
  if (std::get<0>(shape(uplink)) >= std::get<0>(shape(usual))) return std::nullopt;
  return fmt::format("{}x at {:g} Gb/s a lane, where the others have {}x at {:g}", uplink.lanes,
                     uplink.lane_gigabits, usual.lanes, usual.lane_gigabits);
}

std::vector<Fault> LeafUplinks::findings() const {
  std::vector<Fault> findings;
  for (const auto& uplink : uplinks_) {
    const auto& near = uplink.near.port;
    const auto& far = uplink.far.port;
    const auto& errors = errors_.at(near.port);
    if (uplink.lanes == 0) {
      findings.push_back(fault_between(near, far, Reason::port_down, "it was up before"));
    } else if (auto why = why_slow(uplink)) {
      findings.push_back(fault_between(near, far, Reason::low_rate, std::move(*why)));
    } else if (auto inward = errors[0].trouble()) {
      findings.push_back(fault_between(far, near, Reason::link_errors, std::move(*inward)));
    } else if (auto outward = errors[1].trouble()) {
      findings.push_back(fault_between(near, far, Reason::link_errors, std::move(*outward)));
    }
  }
  return findings;
}

}  // namespace fabricprobe
