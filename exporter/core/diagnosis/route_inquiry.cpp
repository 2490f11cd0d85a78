#include "exporter/core/diagnosis/route_inquiry.hpp"

namespace fabricprobe {

RouteInquiry::RouteInquiry(LinkKey link, const ProbeResult& excused)
    : link_(std::move(link)), best_(excused), steady_jobs_(excused.steady_jobs) {}

LinkInquiry::Next RouteInquiry::next(InquiryContext& context, std::span<const PortId> siblings) {
  // Behind a slow link many ports ask the same few, and the inquiries that are furthest along go on.
  if (refuted_ || skips_ > ratios_.size()) return LinkInquiry::GivenUp();
  if (ratios_.size() >= (steady_jobs_ ? kThresholds.labels_beside_steady_jobs : kThresholds.route_tries))
    return conclude(!siblings.empty());

  const bool control_is_due = asked_ == Way::route && (steady_jobs_ || ratios_.size() >= 4 * (controls_ + 1));
  auto task = control_is_due ? control(context, siblings) : std::nullopt;
  const auto delay = task ? 0s : 3 * context.jitter() / 2;
  if (!task) {
    asked_ = Way::route;
    // A job without gaps can hold any one path, so only a link with no free path says anything.
    task = repeat_of(link_, steady_jobs_ ? context.fresh_label() : best_.flow_label, context.membership.name);
  }
  task->purpose = Purpose::route_check;
  return Step{std::move(*task), delay};
}

std::optional<Task> RouteInquiry::control(InquiryContext& context, std::span<const PortId> siblings) {
  const auto turn = controls_++;
  if (passed(Way::other_label)) return std::nullopt;
  auto task = repeat_of(link_, context.fresh_label(), context.membership.name);
  asked_ = Way::other_label;
  if (turn % 4 == 1 && !passed(Way::near_peer) && context.membership.has_peers()) {
    const auto& cluster = *context.membership.cluster;
    asked_ = Way::near_peer;
    task.responder =
        cluster.members()[cluster.nearness(best_.rail).outward(*context.membership.index, turn / 4)];
  } else if (!siblings.empty() && (steady_jobs_ || (turn % 4 == 3 && !passed(Way::sibling_rail)))) {
    asked_ = Way::sibling_rail;
    task.ports = {siblings[siblings_asked_++ % siblings.size()]};
  }
  if (asked_ != Way::other_label) task.responder_port.reset();
  return task;
}

void RouteInquiry::record(const ProbeResult* result) {
  if (asked_ != Way::route) {
    // A sibling rail shows what jobs leave only if they load it alike.
    if (result == nullptr || (asked_ == Way::sibling_rail && result->steady_jobs < steady_jobs_)) return;
    passes_[static_cast<size_t>(asked_)] += result->passed();
    siblings_low_ += asked_ == Way::sibling_rail && result->failed();
    return;
  }
  if (result == nullptr || !result->ratio()) {
    ++skips_;
    return;
  }
  const auto is_slow_itself = [&](Role role) {
    return result->ends[role].health.standing(result->ability(role)) >= Standing::failing;
  };
  refuted_ = result->passed() || is_slow_itself(Role::initiator) || is_slow_itself(Role::responder);
  steady_jobs_ |= result->steady_jobs;
  ratios_.push_back(static_cast<float>(*result->ratio()));
  if (result->bandwidth > best_.bandwidth) best_ = *result;
}

bool RouteInquiry::has_ceiling() const {
  const auto near_the_top = *best_.ratio() * (1 - kThresholds.near_the_mark);
  return static_cast<double>(std::ranges::count_if(ratios_, [&](float ratio) {
           return ratio >= near_the_top;
         })) >= kThresholds.share_at_ceiling * static_cast<double>(ratios_.size());
}

LinkInquiry::Next RouteInquiry::conclude(bool has_siblings) const {
  // Jobs without gaps can by chance hold all paths of one rail. But that takes a flow for each path, and so
  // many flows leave only 37% of the other rails' paths free.
  const auto free = passes_[static_cast<size_t>(Way::sibling_rail)];
  const bool siblings_are_free =
      free >= kThresholds.free_siblings * (free + siblings_low_ + kThresholds.spare_siblings);
  const bool may_be_jobs = steady_jobs_ && (passed(Way::other_label) || (has_siblings && !siblings_are_free));
  if (!has_ceiling() || may_be_jobs) return LinkInquiry::GivenUp();
  if (passed(Way::other_label)) return Blame::path;
  if (passed(Way::near_peer)) return Blame::switch_;
  if (passed(Way::sibling_rail)) return Blame::unknown;
  return LinkInquiry::GivenUp();
}

ProbeResult RouteInquiry::failure() const {
  auto failure = best_;
  failure.problem = {Reason::slow,
                     fmt::format("low in all of {} bursts, whatever the jobs did", ratios_.size())};
  return failure;
}

}  // namespace fabricprobe
