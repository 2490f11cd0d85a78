// The part of Node that reads busy ports in the gaps of their jobs.

#include "exporter/core/node/node.hpp"

namespace fabricprobe {
namespace {

constexpr std::array kDirections{Direction::transmit, Direction::receive};
constexpr size_t kNearPeers = 8;  // on each side

// Each near peer in turn.
size_t next_witness(const Membership& membership, LocalPort& port) {
  const auto& nearness = membership.cluster->nearness(port.view.rail);
  for (auto& turn = port.spot_checks.turn;; turn = 0) {
    const auto side = turn % 2 == 0 ? Side::after : Side::before;
    const auto witness =
        turn / 2 < kNearPeers ? nearness.witness(*membership.index, side, turn / 2) : std::nullopt;
    if (!witness) continue;
    ++turn;
    return *witness;
  }
}

}  // namespace

// Only where the counters would show the job's next message.
bool Node::takes_spot_check(const LocalPort& port, Time now) const {
  const auto reason = occupied(port, now);
  return settings_.probe.spot_checks && !port.view.unusable && port.view.capacity && !hides_jobs(port) &&
         (!reason || reason == Reason::busy);
}

std::optional<Direction> Node::spot_check_due(LocalPort& port, Time now) {
  auto& spots = port.spot_checks;
  const auto fails_too = [&](const LocalPort& other) {
    return &other != &port && other.spot_checks.suspect();
  };
  // If most rails read low, retests would only multiply what they share.
  const bool stands_out =
      2 * static_cast<size_t>(std::ranges::count_if(ports_.all(), fails_too)) < ports_.all().size();
  for (const auto direction : kDirections) {
    const auto& record = spots.records[index_of(direction)];
    if (record.suspect_since() && !record.exhausted() && !spots.warned[index_of(direction)] && stands_out &&
        spots.budget.allows(now, true))
      return direction;
  }

  const auto interval = spots.budget.interval();
  if (spots.delay < 0) {
    // Until the routine one is due, a suspect neighbour can have this port as its witness.
    spots.delay = 1 + random_.fraction() / 2;
    // The first ones are spread over an interval.
    if (!spots.budget.last()) spots.next_try = now + scaled(interval, random_.fraction());
  }
  const auto read_at = [&](Direction direction) {
    const auto& record = spots.records[index_of(direction)];
    return std::max(record.last_pass(),
                    record.reading() ? std::optional(record.reading()->at) : std::nullopt);
  };
  const auto stalest = std::ranges::min(kDirections, {}, read_at);
  const auto last = std::max(spots.budget.last(), read_at(stalest));
  if (now < spots.next_try || (last && now < *last + scaled(interval, spots.delay)) ||
      !spots.budget.allows(now, false))
    return std::nullopt;
  return stalest;
}

void Node::add_spot_checks(std::vector<Task>& tasks, Time now) {
  if (!settings_.probe.spot_checks || !settings_.membership.has_peers() || kinds_.empty()) return;
  for (auto& port : ports_.all()) {
    auto& spots = port.spot_checks;
    if (spots.task != 0 || now < spots.next_try || !takes_spot_check(port, now) ||
        std::ranges::contains(faults_, port.id(), &Fault::port))
      continue;
    // At the first idle moment, a full transfer settles what spot checks could only suspect.
    const bool idle = !occupied(port, now);
    std::optional<Direction> direction;
    if (!idle) direction = spot_check_due(port, now);
    if (idle && spots.warned[0] != spots.warned[1]) direction = kDirections[spots.warned[0] ? 0 : 1];
    if (idle && spots.warned[0] && spots.warned[1]) direction = kDirections[spots.turn % 2];
    if (!direction) continue;

    const auto& membership = settings_.membership;
    auto task = task_with(membership.name, port.id(),
                          direction == Direction::transmit ? Role::initiator : Role::responder,
                          membership.cluster->members()[next_witness(membership, port)]);
    task.id = spots.task = ++last_task_id_;
    task.purpose = idle ? Purpose::stand_in : Purpose::spot_check;
    task.transfer = TransferKind();
    task.flow_label = flow_label_from(random_.next());
    tasks.push_back(std::move(task));
    // A suspect must find a gap in the jobs and a witness with budget at once, so most of its tries miss.
    const auto wait = spots.suspect() && !idle ? settings_.slot / 4 : settings_.slot;
    spots.next_try = now + random_.between(wait / 2, wait);
  }
}

bool Node::spot_check_returns(uint64_t task) {
  return std::ranges::any_of(ports_.all(), [&](LocalPort& port) {
    return port.spot_checks.task == task && std::exchange(port.spot_checks.task, 0) != 0;
  });
}

void Node::observe_spot_check(LocalPort& port, const ProbeResult& result, Role role, Time now) const {
  auto& spots = port.spot_checks;
  if (result.beside_job) spots.budget.met_a_job(result.congested, now);
  if (!result.ratio()) return;
  spots.records[index_of(result.ability(role).direction())].add(result, role, now);
  spots.delay = -1;
  spots.next_try = std::max(spots.next_try, now + settings_.slot);
}

void Node::judge_spot_checks(LocalPort& port) {
  auto& spots = port.spot_checks;
  const auto& membership = settings_.membership;
  const bool has_third_witness =
      membership.has_peers() && membership.cluster->members().size() > kThresholds.small_fleet &&
      membership.cluster->nearness(port.view.rail).witness(*membership.index, Side::after, 2);
  const size_t witnesses = has_third_witness ? 3 : 2;
  for (size_t i = 0; i < spots.records.size(); ++i) {
    const auto& record = spots.records[i];
    if (!record.suspect_since()) spots.warned[i] = false;
    if (!record.low_with(witnesses)) continue;
    // A sibling that has passed since then shows that it is not the host.
    const auto is_sibling = [&](const LocalPort& other) { return &other != &port && !other.view.unusable; };
    const auto has_passed_since = [&](const LocalPort& other) {
      return is_sibling(other) && other.spot_checks.last_pass() >= record.suspect_since();
    };
    spots.warned[i] = spots.warned[i] || std::ranges::none_of(ports_.all(), is_sibling) ||
                      std::ranges::any_of(ports_.all(), has_passed_since);
  }
}

}  // namespace fabricprobe
