#include "exporter/core/diagnosis/port_inquiry.hpp"

namespace fabricprobe {
namespace {

constexpr int kRetests = 3;
constexpr int kMostFailedControls = 4;
// With one reading in 50 low by chance, each round makes a false alarm 50 times rarer. A large cluster has
// that many more chances of one.
constexpr int kRounds = 2;
constexpr size_t kOneMoreRoundAbove = 16;  // nodes
// A host that stalls in a burst fails most probes on every rail. It may pass one by chance, but hardly three.
constexpr int kSiblingsPerRound = 3;
constexpr int kMostRoundsForStalls = 4;
// Of the siblings' failures: over their passes, and in all.
constexpr int kSiblingFailuresAhead = 3;
constexpr int kMostSiblingFailures = 6;

}  // namespace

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
  controls_passed_ = 0;
  delay_ = 0s;
}

std::variant<Step, PortInquiry::Finding> PortInquiry::next(InquiryContext& context,
                                                           const Surroundings& surroundings) {
  if (!context.membership.has_peers() || skips_ > kMostSkips || controls_failed_ >= kMostFailedControls)
    return Finding::undecided;

  const bool has_first = choose_witness(first_side_, context);
  const bool has_second = choose_witness(other(first_side_), context);
  if (!has_first || !has_second) {
    // One witness cannot convict a port, but it can clear it.
    const auto side = has_first ? first_side_ : other(first_side_);
    if (witnesses_[side].node.empty() || witnesses_[side].failures >= 2) return Finding::undecided;
    return retest(Trial::retest, side, context);
  }
  // The peer of the first failure is the likelier culprit, so the other witness goes first.
  if (witnesses_[first_side_].node == first_peer_) first_side_ = other(first_side_);

  const int first = witnesses_[first_side_].failures;
  const int second = witnesses_[other(first_side_)].failures;
  if (failed_retests_ < kRetests || first == 0 || second == 0)
    return retest(Trial::retest, first <= second ? first_side_ : other(first_side_), context);
  if (controls_passed_ < (ability_.timed() ? 2 : 1)) return control(context);
  return next_in_rounds(context, surroundings);
}

Step PortInquiry::retest(Trial trial, Side side, InquiryContext& context) {
  return step(trial, side, task_with(context.membership.name, fault_.port, role_, witnesses_[side].node),
              context);
}

// A timed control goes each way, so that both witnesses are proven in the role that they played.
Step PortInquiry::control(InquiryContext& context) {
  const auto side = controls_passed_ == 0 ? Side::before : Side::after;
  const auto& from = witnesses_[side];
  const auto& to = witnesses_[other(side)];
  auto task = task_with(from.node, from.port, Role::initiator, to.node);
  task.responder_port = to.port;
  return step(Trial::control, side, std::move(task), context);
}

std::variant<Step, PortInquiry::Finding> PortInquiry::next_in_rounds(InquiryContext& context,
                                                                     const Surroundings& surroundings) {
  const auto side = rounds_ % 2 == 0 ? other(first_side_) : first_side_;
  if (!ability_.timed()) {
    if (rounds_ >= kRounds) return Finding::port;
    return retest(Trial::last_retest, side, context);
  }
  // For GPU memory, the sibling is the same port with host memory. If that fails too, it is the cable.
  const bool of_gpu = ability_.memory() != Memory::host;
  if (siblings_failed_ >= std::min(siblings_passed_ + kSiblingFailuresAhead, kMostSiblingFailures)) {
    if (siblings_passed_ > 0) return Finding::undecided;
    return of_gpu ? Finding::port : Finding::host;
  }

  // Each sign of an unsteady host asks for one more round.
  const int rounds = kRounds + (context.membership.cluster->members().size() > kOneMoreRoundAbove ? 1 : 0) +
                     std::min(surroundings.recent_stalls, kMostRoundsForStalls);
  if (rounds_ >= rounds) {
    if (of_gpu) fault_.reason = Reason::gpu_path;
    return Finding::port;
  }
  const auto siblings = of_gpu ? std::vector{fault_.port} : surroundings.siblings;
  // In a strong burst, the one sibling that is not failing has only been lucky. It must pass for the others
  // too.
  passes_per_round_ = of_gpu ? 1 : std::min(static_cast<int>(surroundings.all_siblings), kSiblingsPerRound);
  if (siblings.empty() || passes_in_round_ >= passes_per_round_)
    return retest(Trial::last_retest, side, context);
  // On an unsteady host the rounds lie apart, to outlast a burst.
  if (trial_ != Trial::sibling && surroundings.recent_stalls + siblings_failed_ > 0)
    delay_ = context.jitter();
  // Each sibling in turn, and with the witnesses in turn even where there is only one sibling.
  const auto turn = sibling_tries_++;
  const auto witness_side = (turn % siblings.size() + turn / siblings.size()) % 2 == 0 ? side : other(side);
  return step(Trial::sibling, witness_side,
              task_with(context.membership.name, siblings[turn % siblings.size()], role_,
                        witnesses_[witness_side].node),
              context);
}

Step PortInquiry::step(Trial trial, Side side, Task task, InquiryContext& context) {
  // The probes of the rounds follow each other closely, so that they see the host in one state.
  const auto usual_delay = trial == Trial::retest ? context.jitter() : 0s;
  trial_ = trial;
  side_ = side;
  task.purpose = Purpose::retest;
  task.transfer = fault_.transfer;
  if (trial == Trial::sibling) task.transfer->memory = Memory::host;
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
  if (trial_ == Trial::control) return record_control(*result, context);
  if (trial_ == Trial::sibling) return record_sibling(*result);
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
  if (trial_ == Trial::retest) {
    ++witnesses_[side_].failures;
  } else {
    ++rounds_;
    passes_in_round_ = 0;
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
    ++controls_passed_;
    return;
  }
  if (result.skipped()) {
    if (!result.caused_by || result.has(Reason::lease)) return wait(result, context);
    return dismiss(side_in(*result.caused_by));
  }
  ++controls_failed_;
  for (const auto role : values_of<Role>()) {
    if (result.ends[role].health.standing(result.ability(role)) >= Standing::failing)
      return dismiss(side_in(role));
  }
  // Once may be chance. Twice, and one of the two is bad, with no telling which.
  delay_ = context.jitter();
  if (controls_failed_ % 2 == 0) {
    dismiss(Side::before);
    dismiss(Side::after);
  }
}

void PortInquiry::record_sibling(const ProbeResult& result) {
  if (result.passed()) {
    ++siblings_passed_;
    ++passes_in_round_;
  } else if (result.skipped() || !result.reached || unfit(result.ends[other(role_)])) {
    ++skips_;
  } else {
    ++siblings_failed_;
    // Made up for on the siblings, since a slow port has no budget to spare.
    passes_in_round_ -= passes_per_round_;
  }
}

}  // namespace fabricprobe
