#include "exporter/core/diagnosis/link_inquiry.hpp"

namespace fabricprobe {

Task repeat_of(const LinkKey& link, uint32_t flow_label, const std::string& self) {
  return {.purpose = Purpose::repeat,
          .initiator = self,
          .responder = link.peer,
          .ports = {link.port},
          .responder_port = link.peer_port,
          .transfer = link.transfer,
          .flow_label = flow_label};
}

LinkInquiry::LinkInquiry(LinkKey link, const ProbeResult& failure, int strikes)
    : link_(std::move(link)),
      rail_(failure.rail),
      peer_ability_(failure.ability(Role::responder)),
      flow_label_(failure.flow_label),
      // Earlier strikes were on other labels, so at least two more must fall on this one.
      strikes_(std::min(strikes, kThresholds.strikes)),
      another_label_passed_(failure.partly_reached) {}

LinkInquiry::Next LinkInquiry::next(InquiryContext& context, const PortHealth& own_port) {
  if (skips_ > kThresholds.most_skips) return GivenUp();
  if (asks_ >= kThresholds.most_asks && !finding_) return conclude(Blame::unknown, context);
  own_port_.update(own_port, peer_ability_.mirrored());
  const auto now_in = phase();
  if (now_in == Phase::last_repeat) return next_in_last_repeat(context);
  if (now_in == Phase::ask_ports) return next_in_ask_ports(context);
  // The tournament has already tried other labels and other peers. Behind slow uplinks, so many links fail
  // that the budget would let hardly any of them do so again.
  if (strikes_ >= kThresholds.strikes && (own_port_.fails_afar || peer_port_.fails_afar) &&
      !another_label_passed_ && !under_one_leaf(context)) {
    return Blame::switch_;
  }
  if (now_in == Phase::repeats) return next_in_repeats(context);
  if (another_label_passed_) return conclude(Blame::path, context);
  return now_in == Phase::other_labels ? next_in_other_labels(context) : next_in_neighbours(context);
}

LinkInquiry::Phase LinkInquiry::phase() const {
  if (finding_) return Phase::last_repeat;
  if (strikes_ >= kThresholds.strikes && !(own_port_.cleared && peer_port_.cleared)) return Phase::ask_ports;
  if (strikes_ < kThresholds.strikes_to_blame_fabric) return Phase::repeats;
  return other_labels_failed_ < kThresholds.other_ways ? Phase::other_labels : Phase::neighbours;
}

LinkInquiry::Next LinkInquiry::next_in_repeats(InquiryContext& context) {
  return step(Phase::repeats, repeat_of(link_, flow_label_, context.membership.name), context);
}

LinkInquiry::Next LinkInquiry::next_in_ask_ports(InquiryContext& context) {
  auto task = repeat_of(link_, flow_label_, context.membership.name);
  task.transfer.reset();
  delay_ = std::min(kThresholds.ask_interval, 2 * context.slot);
  return step(Phase::ask_ports, std::move(task), context);
}

LinkInquiry::Next LinkInquiry::next_in_other_labels(InquiryContext& context) {
  return step(Phase::other_labels, repeat_of(link_, context.fresh_label(), context.membership.name), context);
}

LinkInquiry::Next LinkInquiry::next_in_last_repeat(InquiryContext& context) {
  if (finding_confirmed_) return *finding_;
  return step(Phase::last_repeat, repeat_of(link_, flow_label_, context.membership.name), context);
}

bool LinkInquiry::under_one_leaf(const InquiryContext& context) const {
  const auto& membership = context.membership;
  const auto peer = membership.cluster->members().find(link_.peer);
  return peer && membership.index &&
         membership.cluster->nearness(rail_).share_a_leaf(*membership.index, *peer);
}

LinkInquiry::Next LinkInquiry::next_in_neighbours(InquiryContext& context) {
  const auto& members = context.membership.cluster->members();
  const auto& nearness = context.membership.cluster->nearness(rail_);
  const auto peer = members.find(link_.peer);
  if (!peer || !context.membership.index) return Blame::unknown;
  if (under_one_leaf(context)) return conclude(Blame::path, context);
  if (neighbour_.failures >= kThresholds.other_ways) return conclude(Blame::switch_, context);

  while (sides_done_ < 2) {
    const auto side = sides_done_ == 0 ? Side::before : Side::after;
    const auto neighbour = nearness.witness(*peer, side, neighbour_.rank);
    if (!neighbour) {
      next_side();
    } else if (neighbour == context.membership.index) {
      next_neighbour();
    } else {
      auto task = repeat_of(link_, context.fresh_label(), context.membership.name);
      task.responder = members[*neighbour];
      task.responder_port.reset();
      return step(Phase::neighbours, std::move(task), context);
    }
  }
  return conclude(neighbour_passed_ ? Blame::path : Blame::unknown, context);
}

// A burst of stalls at either end looks like a slow path while it lasts, so slowness must outlast one.
LinkInquiry::Next LinkInquiry::conclude(Blame blame, InquiryContext& context) {
  if (!link_.transfer) return blame;
  finding_ = blame;
  // The strikes have taken the first slot.
  delay_ = (kThresholds.burst_slots - 1) * context.slot + context.jitter();
  return next_in_last_repeat(context);
}

Step LinkInquiry::step(Phase in, Task task, InquiryContext& context) {
  asked_in_ = in;
  return {std::move(task), std::exchange(delay_, std::nullopt).value_or(context.jitter())};
}

void LinkInquiry::wait(const ProbeResult* result, InquiryContext& context) {
  ++skips_;
  delay_ = wait_after_skip(result, context);
}

void LinkInquiry::record(const ProbeResult* result, InquiryContext& context) {
  if (asked_in_ == Phase::neighbours) return record_neighbour(result, context);
  const bool heard = result != nullptr && !result->ends[Role::responder].port.device.empty();
  if (heard) peer_port_.update(result->ends[Role::responder].health, peer_ability_);
  if (asked_in_ == Phase::ask_ports) {
    if (!heard || result->has(Reason::paused)) return wait(result, context);
    ++asks_;
    return;
  }
  // Ports that fail their own retests leave no budget, and beside jobs their low readings are void.
  if (heard && finding_ == Blame::unknown && own_port_.failing && peer_port_.failing && result->skipped())
    finding_confirmed_ = true;
  if (!heard || result->skipped() || (result->failed() && result->ability(Role::responder) != peer_ability_))
    return wait(result, context);

  skips_ = 0;
  another_label_passed_ |= result->partly_reached || (asked_in_ == Phase::other_labels && result->passed());
  if (asked_in_ == Phase::repeats) ++strikes_;
  if (asked_in_ == Phase::other_labels) ++other_labels_failed_;
  if (asked_in_ == Phase::last_repeat) finding_confirmed_ = true;
}

void LinkInquiry::record_neighbour(const ProbeResult* result, InquiryContext& context) {
  if (result == nullptr) return next_neighbour();
  // Behind a bad switch every budget runs short, so another neighbour would be no better.
  if (result->skipped() && (result->caused_by != Role::responder || result->has(Reason::budget)))
    return wait(result, context);
  if (result->skipped() || result->ends[Role::responder].health.standing(peer_ability_) >= Standing::failing)
    return next_neighbour();

  skips_ = 0;
  if (result->failed() && !result->partly_reached) {
    ++neighbour_.failures;
  } else {
    neighbour_passed_ = true;
    next_side();
  }
}

void LinkInquiry::next_side() {
  ++sides_done_;
  neighbour_ = {};
}

}  // namespace fabricprobe
