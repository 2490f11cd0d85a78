#include "exporter/core/diagnosis/port_inquiry.hpp"

namespace fabricprobe {

Task task_with(const std::string& self, const PortId& port, Role role, const std::string& peer) {
  if (role == Role::initiator) return {.initiator = self, .responder = peer, .ports = {port}};
  return {.initiator = peer, .responder = self, .responder_port = port};
}

PortInquiry::PortInquiry(const ProbeResult& failure, Role role, const std::string& rail, size_t turn)
    // A light probe tests both directions from either end, so this node may as well start it.
    : role_(failure.reached ? role : Role::initiator),
      ability_(failure.ability(role)),
      first_side_(turn % 2 == 0 ? Side::after : Side::before),
      nearest_first_(turn / 2 % 2 == 0),
      first_peer_(failure.ends[other(role)].node),
      fault_{.port = failure.ends[role].port, .rail = rail, .direction = ability_.direction()} {
  if (ability_.timed()) {
    fault_.transfer = failure.transfer;
    fault_.evidence.expected = failure.expected;
  }
  // A void reading is grounds for an inquiry, but no evidence.
  if (failure.failed()) fault_.evidence.add(failure, role);
}

bool PortInquiry::choose_witness(Side side, const InquiryContext& context) {
  const auto& members = context.membership.cluster->members();
  const auto& nearness = context.membership.cluster->nearness(fault_.rail);
  const bool swaps_two_nearest = !nearest_first_ && nearness.witness(*context.membership.index, side, 1);
  for (auto& witness = witnesses_[side]; witness.node.empty(); ++witness.rank) {
    const auto rank = swaps_two_nearest && witness.rank < 2 ? 1 - witness.rank : witness.rank;
    const auto index = nearness.witness(*context.membership.index, side, rank);
    if (!index) return false;
    if (members[*index] != witnesses_[other(side)].node) witness.node = members[*index];
  }
  return true;
}

void PortInquiry::dismiss(Side side) {
  witnesses_[side] = {.rank = witnesses_[side].rank};
  // Rounds already played stand: their witnesses had passed the controls.
  controls_.passed = 0;
  delay_ = 0s;
}

std::variant<Step, PortInquiry::Finding> PortInquiry::next(InquiryContext& context,
                                                           const Surroundings& surroundings) {
  if (!context.membership.has_peers() || skips_ > kThresholds.most_skips ||
      controls_.failed >= kThresholds.most_failed_controls)
    return Finding::undecided;

  const bool has_first = choose_witness(first_side_, context);
  const bool has_second = choose_witness(other(first_side_), context);
  if (!has_first || !has_second) {
    // One witness cannot convict a port, but it can clear it.
    const auto side = has_first ? first_side_ : other(first_side_);
    if (witnesses_[side].node.empty() || witnesses_[side].failures >= 2) return Finding::undecided;
    return retest(Question::retest, side, context);
  }
  // The peer of the first failure is the likelier culprit, so the other witness goes first.
  if (witnesses_[first_side_].node == first_peer_) first_side_ = other(first_side_);

  const auto now_in = phase();
  if (now_in == Phase::retests) return next_in_retests(context);
  if (now_in == Phase::controls) return next_in_controls(context);
  return next_in_rounds(context, surroundings);
}

PortInquiry::Phase PortInquiry::phase() const {
  const auto has_failed = [](const Witness& witness) { return witness.failures > 0; };
  if (failed_retests_ < kThresholds.strikes || !std::ranges::all_of(witnesses_.items, has_failed))
    return Phase::retests;
  return controls_.passed < (ability_.timed() ? 2 : 1) ? Phase::controls : Phase::rounds;
}

Step PortInquiry::next_in_retests(InquiryContext& context) {
  const bool first_is_next = witnesses_[first_side_].failures <= witnesses_[other(first_side_)].failures;
  return retest(Question::retest, first_is_next ? first_side_ : other(first_side_), context);
}

Step PortInquiry::retest(Question question, Side side, InquiryContext& context) {
  return step(question, side, task_with(context.membership.name, fault_.port, role_, witnesses_[side].node),
              context);
}

// A timed control goes each way, so that both witnesses are proven in the role that they played.
Step PortInquiry::next_in_controls(InquiryContext& context) {
  const auto side = controls_.passed == 0 ? Side::before : Side::after;
  const auto& from = witnesses_[side];
  const auto& to = witnesses_[other(side)];
  auto task = task_with(from.node, from.port, Role::initiator, to.node);
  task.responder_port = to.port;
  return step(Question::control, side, std::move(task), context);
}

std::variant<Step, PortInquiry::Finding> PortInquiry::next_in_rounds(InquiryContext& context,
                                                                     const Surroundings& surroundings) {
  const auto side = rounds_.played % 2 == 0 ? other(first_side_) : first_side_;
  if (!ability_.timed()) {
    if (rounds_.played >= kThresholds.rounds) return Finding::port;
    return retest(Question::last_retest, side, context);
  }
  // For GPU memory, the sibling is the same port with host memory. If that fails too, it is the cable.
  const bool of_gpu = ability_.memory() != Memory::host;
  if (rounds_.siblings_failed >=
      std::min(rounds_.siblings_passed + kThresholds.siblings, kThresholds.siblings * 2)) {
    if (rounds_.siblings_passed > 0) return Finding::undecided;
    return of_gpu ? Finding::port : Finding::host;
  }

  // Each sign of an unsteady host asks for one more round.
  const int rounds = kThresholds.rounds +
                     (context.membership.cluster->members().size() > kThresholds.small_fleet ? 1 : 0) +
                     std::min(surroundings.recent_stalls, kThresholds.most_extra_rounds);
  if (rounds_.played >= rounds) {
    if (of_gpu) fault_.reason = Reason::gpu_path;
    return Finding::port;
  }
  const auto siblings = of_gpu ? std::vector{fault_.port} : surroundings.siblings;
  // In a strong burst, the one sibling that is not failing has only been lucky. It must pass for the others
  // too.
  rounds_.passes_needed =
      of_gpu ? 1 : std::min(static_cast<int>(surroundings.all_siblings), kThresholds.siblings);
  if (siblings.empty() || rounds_.passes >= rounds_.passes_needed)
    return retest(Question::last_retest, side, context);
  // On an unsteady host the rounds lie apart, to outlast a burst.
  if (asked_ != Question::sibling && surroundings.recent_stalls + rounds_.siblings_failed > 0)
    delay_ = context.jitter();
  // Each sibling in turn, and with the witnesses in turn even where there is only one sibling.
  const auto turn = rounds_.tries++;
  const auto witness_side = (turn % siblings.size() + turn / siblings.size()) % 2 == 0 ? side : other(side);
  return step(Question::sibling, witness_side,
              task_with(context.membership.name, siblings[turn % siblings.size()], role_,
                        witnesses_[witness_side].node),
              context);
}

Step PortInquiry::step(Question question, Side side, Task task, InquiryContext& context) {
  // The probes of the rounds follow each other closely, so that they see the host in one state.
  const auto usual_delay = question == Question::retest ? context.jitter() : 0s;
  asked_ = question;
  side_ = side;
  task.purpose = Purpose::retest;
  task.transfer = fault_.transfer;
  if (question == Question::sibling) task.transfer->memory = Memory::host;
  task.flow_label = context.fresh_label();
  return {std::move(task), std::exchange(delay_, std::nullopt).value_or(usual_delay)};
}

void PortInquiry::wait(const ProbeResult& result, InquiryContext& context) {
  ++skips_;
  delay_ = wait_after_skip(&result, context);
}

bool PortInquiry::unfit(const ProbeEnd& witness) const {
  return witness.health.standing(ability_.mirrored()) >= Standing::failing ||
         witness.health.explains(ability_.mirrored());
}

void PortInquiry::record(const ProbeResult* result, InquiryContext& context) {
  if (result == nullptr) return dismiss(side_);
  if (asked_ == Question::control) return record_control(*result, context);
  if (asked_ == Question::sibling) return record_sibling(*result);
  record_retest(*result, context);
}

void PortInquiry::record_retest(const ProbeResult& result, InquiryContext& context) {
  const auto& witness = result.ends[other(role_)];
  const bool declined = result.caused_by == other(role_) && !result.has(Reason::lease);
  // A pass that has not ended the inquiry was with a witness too slow to prove anything.
  if (unfit(witness) || declined || result.passed()) return dismiss(side_);
  if (result.skipped()) return wait(result, context);
  // Out of reach. If that is this port's fault, another inquiry finds it.
  if (result.ability(role_) != ability_) return dismiss(side_);

  witnesses_[side_].port = witness.port;
  if (asked_ == Question::retest) {
    ++witnesses_[side_].failures;
  } else {
    ++rounds_.played;
    rounds_.passes = 0;
  }
  ++failed_retests_;
  fault_.reason = result.problem->reason;
  if (!ability_.timed()) fault_.direction = result.light_direction;
  fault_.evidence.add(result, role_);
}

void PortInquiry::record_control(const ProbeResult& result, InquiryContext& context) {
  const auto side_in = [this](Role role) { return role == Role::initiator ? side_ : other(side_); };
  // On some labels only, it is a path that is lost and not a witness.
  if (result.passed() || (result.partly_reached && !ability_.timed())) {
    ++controls_.passed;
    return;
  }
  if (result.skipped()) {
    if (!result.caused_by || result.has(Reason::lease)) return wait(result, context);
    return dismiss(side_in(*result.caused_by));
  }
  ++controls_.failed;
  for (const auto role : values_of<Role>()) {
    if (result.ends[role].health.standing(result.ability(role)) >= Standing::failing)
      return dismiss(side_in(role));
  }
  // Once may be chance. Twice, and one of the two is bad, with no telling which.
  delay_ = context.jitter();
  if (controls_.failed % 2 == 0) {
    dismiss(Side::before);
    dismiss(Side::after);
  }
}

void PortInquiry::record_sibling(const ProbeResult& result) {
  if (result.passed()) {
    ++rounds_.siblings_passed;
    ++rounds_.passes;
  } else if (result.skipped() || !result.reached || unfit(result.ends[other(role_)])) {
    ++skips_;
  } else {
    ++rounds_.siblings_failed;
    // Made up for on the siblings, since a slow port has no budget to spare.
    rounds_.passes -= rounds_.passes_needed;
  }
}

}  // namespace fabricprobe
