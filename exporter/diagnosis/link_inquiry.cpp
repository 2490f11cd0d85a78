#include "exporter/diagnosis/link_inquiry.hpp"

namespace fabricprobe {
namespace {

constexpr int kStrikesToBlame = 5;
// The two ports' own inquiries take several seconds. Light probes ask after them meanwhile.
constexpr int kMostAsks = 8;
constexpr Duration kAskInterval = 2s;

}  // namespace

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
      peer_aspect_(failure.aspect(Role::responder)),
      flow_label_(failure.flow_label),
      // Earlier strikes were on other labels, so at least two more must fall on this one.
      strikes_(std::min(strikes, kStrikesToConfirm)),
      another_label_passed_(failure.partly_reached) {}

std::variant<Step, Blame> LinkInquiry::next(InquiryContext& context, Standing own_port) {
  if (skips_ > kMostSkips || asks_ >= kMostAsks) return Blame::unknown;
  auto task = repeat_of(link_, flow_label_, context.seat.name);
  if (strikes_ >= kStrikesToConfirm && std::max(own_port, peer_port_) != Standing::healthy) {
    task.transfer.reset();
    delay_ = kAskInterval;
    return step(Trial::ask, std::move(task), context);
  }
  if (strikes_ < kStrikesToBlame) return step(Trial::repeat, std::move(task), context);
  if (another_label_passed_) return Blame::path;
  if (other_labels_failed_ < 2) {
    task.flow_label = context.fresh_label();
    return step(Trial::other_label, std::move(task), context);
  }
  return try_neighbours(context);
}

std::variant<Step, Blame> LinkInquiry::try_neighbours(InquiryContext& context) {
  const auto& members = context.seat.cluster->members();
  const auto& nearness = context.seat.cluster->nearness(rail_);
  const auto peer = members.find(link_.peer);
  if (!peer || !context.seat.index) return Blame::unknown;
  if (nearness.share_a_leaf(*context.seat.index, *peer)) return Blame::path;
  if (neighbour_failures_ >= 2) return Blame::switch_;

  while (sides_done_ < 2) {
    const auto neighbour = nearness.witness(*peer, side_, rank_);
    if (neighbour == context.seat.index) {
      ++rank_;
    } else if (!neighbour) {
      side_ = other(side_), rank_ = 0, ++sides_done_;
    } else {
      auto task = repeat_of(link_, context.fresh_label(), context.seat.name);
      task.responder = members[*neighbour];
      task.responder_port.reset();
      return step(Trial::neighbour, std::move(task), context);
    }
  }
  return neighbours_passed_ > 0 ? Blame::path : Blame::unknown;
}

Step LinkInquiry::step(Trial trial, Task task, InquiryContext& context) {
  trial_ = trial;
  return {std::move(task), std::exchange(delay_, std::nullopt).value_or(context.jitter())};
}

void LinkInquiry::record(const ProbeResult* result, InquiryContext& context) {
  const bool heard = result != nullptr && !result->ends[Role::responder].port.device.empty();
  if (trial_ == Trial::neighbour && (!heard || result->caused_by != Role::initiator))
    return record_neighbour(result);
  if (heard && trial_ != Trial::neighbour)
    peer_port_ = result->ends[Role::responder].health.standing(peer_aspect_);

  if (trial_ == Trial::ask) {
    ++asks_;
  } else if (!heard || result->skipped() ||
             (result->failed() && result->aspect(Role::responder) != peer_aspect_)) {
    ++skips_;
    delay_ = wait_after_skip(result, context);
  } else if (trial_ == Trial::repeat) {
    ++strikes_;
    another_label_passed_ |= result->partly_reached;
  } else if (result->passed() || result->partly_reached) {
    another_label_passed_ = true;
  } else {
    ++other_labels_failed_;
  }
}

void LinkInquiry::record_neighbour(const ProbeResult* result) {
  if (result == nullptr || result->skipped() ||
      result->ends[Role::responder].health.standing(peer_aspect_) >= Standing::failing) {
    ++rank_, neighbour_failures_ = 0;
  } else if (result->failed() && !result->partly_reached) {
    ++neighbour_failures_;
  } else {
    side_ = other(side_), rank_ = 0, neighbour_failures_ = 0;
    ++sides_done_, ++neighbours_passed_;
  }
}

}  // namespace fabricprobe
