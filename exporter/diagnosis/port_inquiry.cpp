#include "exporter/diagnosis/port_inquiry.hpp"

namespace fabricprobe {
namespace {

constexpr int kRetests = 3;
// With one reading in 50 low by chance, a single last retest would accuse a port a day at 1,000 nodes.
constexpr int kLastRetests = 2;
// A host that stalls in bursts fails many probes in a row, so each sign of that asks for one more.
constexpr int kMostExtraRetests = 6;

}  // namespace

Task task_with(const std::string& self, const PortId& port, Role role, const std::string& peer) {
  if (role == Role::initiator) return {.initiator = self, .responder = peer, .ports = {port}};
  return {.initiator = peer, .responder = self, .responder_port = port};
}

PortInquiry::PortInquiry(const ProbeResult& failure, Role role, const std::string& rail, Side first_side)
    // A light probe tests both directions from either end, so this node may as well start it.
    : role_(failure.reached ? role : Role::initiator),
      aspect_(failure.aspect(role)),
      first_side_(first_side),
      first_peer_(failure.ends[other(role)].node),
      fault_{.port = failure.ends[role].port, .rail = rail, .direction = aspect_.direction()} {
  if (aspect_.timed()) fault_.transfer = failure.transfer;
  fault_.evidence.add(failure, role);
  failures_ = failure.failed() ? 1 : 0;
}

bool PortInquiry::choose_witness(Side side, const InquiryContext& context) {
  const auto& members = context.seat.cluster->members();
  const auto& nearness = context.seat.cluster->nearness(fault_.rail);
  for (auto& witness = witnesses_[side]; witness.node.empty(); ++witness.rank) {
    const auto index = nearness.witness(*context.seat.index, side, witness.rank);
    if (!index) return false;
    if (members[*index] != witnesses_[other(side)].node) witness.node = members[*index];
  }
  return true;
}

void PortInquiry::dismiss(Side side) {
  witnesses_[side] = {.rank = witnesses_[side].rank};
  controls_passed_ = last_failures_ = siblings_passed_ = 0;
  delay_ = 0s;
}

std::variant<Step, PortInquiry::Finding> PortInquiry::next(InquiryContext& context,
                                                           const Surroundings& surroundings) {
  const auto& self = context.seat.name;
  if (!context.seat.has_peers() || skips_ > kMostSkips || controls_failed_ >= 4) return Finding::no_witness;
  if (siblings_failed_ >= 2) return siblings_passed_ == 0 ? Finding::host : Finding::no_witness;

  // The peer of the first failure is the likelier culprit, so the other witness goes first.
  const bool has_first = choose_witness(first_side_, context);
  const bool both_sides = choose_witness(other(first_side_), context) && has_first;
  if (witnesses_[first_side_].node.empty() || witnesses_[first_side_].node == first_peer_) {
    if (witnesses_[other(first_side_)].failures == 0) first_side_ = other(first_side_);
  }
  const auto& first = witnesses_[first_side_];
  const auto& second = witnesses_[other(first_side_)];
  // One witness cannot convict a port, but it can clear it.
  if (!both_sides) {
    const auto side = first.node.empty() ? other(first_side_) : first_side_;
    if (witnesses_[side].node.empty() || witnesses_[side].failures >= 2) return Finding::no_witness;
    return step(Trial::retest, side, task_with(self, fault_.port, role_, witnesses_[side].node), context);
  }
  if (first.failures + second.failures < kRetests || std::min(first.failures, second.failures) == 0) {
    const auto side = first.failures <= second.failures ? first_side_ : other(first_side_);
    return step(Trial::retest, side, task_with(self, fault_.port, role_, witnesses_[side].node), context);
  }
  // A timed control goes each way, so that both witnesses are proven in the role that they played.
  if (controls_passed_ < (aspect_.timed() ? 2 : 1)) {
    const auto side = controls_passed_ == 0 ? Side::before : Side::after;
    auto task = task_with(witnesses_[side].node, witnesses_[side].port, Role::initiator,
                          witnesses_[other(side)].node);
    task.responder_port = witnesses_[other(side)].port;
    return step(Trial::control, side, std::move(task), context);
  }
  const int extra =
      aspect_.timed() ? std::min(surroundings.recent_stalls + siblings_failed_, kMostExtraRetests) : 0;
  if (last_failures_ >= kLastRetests + extra) return Finding::port;

  const auto side = last_failures_ % 2 == 0 ? other(first_side_) : first_side_;
  if (aspect_.timed() && !surroundings.siblings.empty() && siblings_passed_ <= last_failures_) {
    const auto& sibling = surroundings.siblings[sibling_tries_ % surroundings.siblings.size()];
    return step(
        Trial::sibling, side,
        task_with(self, sibling, role_, witnesses_[sibling_tries_ % 2 == 0 ? side : other(side)].node),
        context);
  }
  return step(Trial::last_retest, side, task_with(self, fault_.port, role_, witnesses_[side].node), context);
}

Step PortInquiry::step(Trial trial, Side side, Task task, InquiryContext& context) {
  trial_ = trial;
  side_ = side;
  task.purpose = Purpose::retest;
  task.transfer = fault_.transfer;
  task.flow_label = context.fresh_label();
  // A last retest follows its sibling's pass closely, so that both see the host in the same state.
  const auto usual = trial == Trial::retest || trial == Trial::sibling ? context.jitter() : 0s;
  return {std::move(task), std::exchange(delay_, std::nullopt).value_or(usual)};
}

std::optional<Side> PortInquiry::retested_side() const {
  return trial_ == Trial::retest || trial_ == Trial::last_retest ? std::optional(side_) : std::nullopt;
}

void PortInquiry::wait(const ProbeResult* result, InquiryContext& context) {
  ++skips_;
  delay_ = wait_after_skip(result, context);
}

void PortInquiry::record(const ProbeResult* result, InquiryContext& context) {
  if (trial_ == Trial::control) return record_control(result, context);
  if (trial_ != Trial::sibling) return result == nullptr ? dismiss(side_) : record_retest(*result, context);

  if (result != nullptr && result->passed()) {
    ++siblings_passed_;
    return;
  }
  ++sibling_tries_;
  const bool says_nothing =
      result == nullptr || result->skipped() || result->aspect(role_) != aspect_ ||
      result->ends[other(role_)].health.standing(aspect_.mirrored()) >= Standing::failing;
  ++(says_nothing ? skips_ : siblings_failed_);
}

void PortInquiry::record_retest(const ProbeResult& result, InquiryContext& context) {
  const auto& witness = result.ends[other(role_)];
  const bool unfit = witness.health.standing(aspect_.mirrored()) >= Standing::failing ||
                     witness.health.explains(aspect_.mirrored());
  // A pass that has not ended the inquiry was with a witness too slow to prove anything.
  if (unfit || result.passed() || (result.caused_by == other(role_) && !result.has(Reason::lease)))
    return dismiss(side_);
  if (result.skipped() || result.aspect(role_) != aspect_) return wait(&result, context);

  witnesses_[side_].port = witness.port;
  ++(trial_ == Trial::retest ? witnesses_[side_].failures : last_failures_);
  note_failure(result);
}

void PortInquiry::note_failure(const ProbeResult& result) {
  ++failures_;
  fault_.reason = result.problem->reason;
  if (!aspect_.timed()) fault_.direction = result.light_direction;
  fault_.evidence.add(result, role_);
}

void PortInquiry::record_control(const ProbeResult* result, InquiryContext& context) {
  if (result == nullptr) return dismiss(side_);
  if (result->passed()) {
    ++controls_passed_;
    return;
  }
  if (result->skipped()) {
    if (!result->caused_by || result->has(Reason::lease)) return wait(result, context);
    return dismiss(result->caused_by == Role::initiator ? side_ : other(side_));
  }
  // Once may be chance. Twice, and one of the two is bad, with no telling which.
  delay_ = context.jitter();
  if (++controls_failed_ % 2 == 0) {
    dismiss(Side::before);
    dismiss(Side::after);
  }
}

}  // namespace fabricprobe
