#include "exporter/core/diagnosis/loss_inquiry.hpp"

namespace fabricprobe {
namespace {

constexpr std::array kBothWays{Direction::transmit, Direction::receive};

}  // namespace

Task count_with(const std::string& self, const PortId& port, const std::string& peer,
                InquiryContext& context) {
  return {.purpose = Purpose::loss_count,
          .initiator = self,
          .responder = peer,
          .ports = {port},
          .flow_label = context.fresh_label()};
}

bool LossInquiry::choose_witness(Side side, const InquiryContext& context) {
  const auto& cluster = *context.membership.cluster;
  for (auto& witness = witnesses_[side]; witness.node.empty(); ++witness.rank) {
    const auto index = cluster.nearness(fault_.rail).witness(*context.membership.index, side, witness.rank);
    if (!index) return false;
    if (cluster.members()[*index] != witnesses_[other(side)].node) witness.node = cluster.members()[*index];
  }
  return true;
}

void LossInquiry::dismiss(Side side) {
  witnesses_[side] = {.rank = witnesses_[side].rank};
  clean_controls_ = 0;
  lost_after_controls_.reset();
}

// As many packets as it took to see the losses, or slight loss all over the rail would look like the port's.
bool LossInquiry::controls_passed() const {
  const auto& [before, after] = witnesses_.items;
  return clean_controls_ >= std::clamp(std::min(before.counts, after.counts), 1, kMostCounts);
}

uint32_t LossInquiry::lost_with(const Witness& witness, Direction direction) const {
  const bool may_be_jobs = fault_.warning && witness.lossy_counts[direction] < witness.counts;
  return may_be_jobs ? 0 : witness.packets[direction].lost;
}

uint32_t LossInquiry::lost_with_both(Direction direction) const {
  return std::min(lost_with(witnesses_[Side::before], direction),
                  lost_with(witnesses_[Side::after], direction));
}

std::variant<Step, Fault, LossInquiry::Cleared> LossInquiry::next(InquiryContext& context) {
  if (!context.membership.has_peers() || skips_ > kThresholds.most_skips || refusals_ > kMostRefusals ||
      !choose_witness(Side::after, context) || !choose_witness(Side::before, context))
    return Cleared();
  const auto delay = std::exchange(waits_, false) ? 2 * context.jitter() : 0s;
  const auto& [before, after] = witnesses_.items;

  const auto worse = std::ranges::max(kBothWays, {}, [this](Direction way) { return lost_with_both(way); });
  const int least_counts = fault_.warning ? kCountsBesideJobs : 1;
  if (lost_with_both(worse) < kThresholds.losses || std::min(before.counts, after.counts) < least_counts) {
    const auto progress = [&](const Witness& witness) {
      return std::pair(std::min(witness.counts, least_counts), witness.packets[worse].lost);
    };
    asked_ = progress(before) < progress(after) ? Side::before : Side::after;
    const auto is_clean = [this](const Witness& witness) {
      return witness.counts > 0 &&
             lost_with(witness, Direction::transmit) + lost_with(witness, Direction::receive) == 0;
    };
    const auto& witness = witnesses_[*asked_];
    if (is_clean(before) || is_clean(after) || witness.counts >= kMostCounts) return Cleared();
    return Step{count_with(context.membership.name, fault_.port, witness.node, context), delay};
  }

  if (lost_after_controls_ == true) return finding(context);
  if (lost_after_controls_ == false) return Cleared();
  if (controls_passed()) {
    asked_ = Side::after;
    return Step{count_with(context.membership.name, fault_.port, after.node, context), delay};
  }
  asked_.reset();
  auto task = count_with(before.node, before.port, after.node, context);
  task.responder_port = after.port;
  return Step{std::move(task), delay};
}

void LossInquiry::add(const ProbeResult& count, Role role) {
  const auto& peer = count.ends[other(role)];
  for (auto& witness : witnesses_.items) {
    if (witness.node != peer.node) continue;
    if (controls_passed()) lost_after_controls_ = count.lost_packets();
    steady_jobs_ |= count.steady_jobs;
    witness.port = peer.port;
    ++witness.counts;
    for (const auto way : kBothWays) {
      const auto& counted = *count.ends[way == Direction::receive ? role : other(role)].counted;
      witness.packets[way].sent += counted.sent;
      witness.packets[way].lost += counted.lost;
      witness.lossy_counts[way] += counted.lost > 0;
    }
    fault_.warning |= count.beside_job;
  }
}

void LossInquiry::record(const ProbeResult* result) {
  if (result != nullptr && result->passed()) {
    if (asked_) return;
    ++clean_controls_;
    if (!result->lost_packets()) return;
    // One of the two loses packets itself, with no telling which.
    skips_ += kThresholds.most_skips / 2;
    dismiss(Side::before);
    return dismiss(Side::after);
  }
  // A port takes one count at a time.
  waits_ = result != nullptr && result->has(Reason::budget);
  refusals_ += waits_;
  if (waits_) return;
  if (asked_ && result != nullptr && result->caused_by == Role::initiator) {
    skips_ += kThresholds.most_skips;
    return;
  }
  const bool responder_declined = result != nullptr && result->caused_by == Role::responder;
  dismiss(asked_.value_or(responder_declined ? Side::after : Side::before));
}

Fault LossInquiry::finding(const InquiryContext& context) const {
  auto fault = fault_;
  // The way to a witness under another leaf may lead through a queue that such a job keeps overflowing.
  const auto& cluster = *context.membership.cluster;
  const auto is_under_this_leaf = [&](const Witness& witness) {
    const auto index = cluster.members().find(witness.node);
    return index && cluster.nearness(fault.rail).share_a_leaf(*context.membership.index, *index);
  };
  fault.warning |= steady_jobs_ && std::ranges::none_of(witnesses_.items, is_under_this_leaf);
  PacketCount all;
  int ways = 0;
  for (const auto way : kBothWays) {
    if (lost_with_both(way) == 0) continue;
    fault.direction = ++ways == 1 ? way : Direction::both;
    for (const auto& witness : witnesses_.items) {
      all.sent += witness.packets[way].sent;
      all.lost += witness.packets[way].lost;
    }
  }
  fault.evidence.peers = {witnesses_[Side::before].node, witnesses_[Side::after].node};
  fault.evidence.detail = fmt::format("lost {} of {} packets", all.lost, all.sent);
  return fault;
}

}  // namespace fabricprobe
