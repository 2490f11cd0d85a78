#include "exporter/core/diagnosis/cable_diagnosis.hpp"

#include <ranges>

namespace fabricprobe {
namespace {

constexpr size_t kMostStreaks = 6;
constexpr size_t kMostCablesOfAPort = 8;
constexpr int kRoutineSlots = 12;

bool is_open(const auto& cable_case) { return !cable_case.inquiry.fault(); }

}  // namespace

// A port that has been down may come back under another switch.
void CableDiagnosis::set_ports(std::span<const PortSituation> ports) {
  std::erase_if(ports_, [&](const auto& known) {
    const auto port = std::ranges::find(ports, known.first, &PortSituation::id);
    return port == ports.end() || port->down;
  });
}

void CableDiagnosis::observe(const ProbeResult& result, Time now) {
  const auto& [mine, theirs] = result.ends.items;
  if (!result.routed || result.purpose == Purpose::cable_check || !context_.membership.has_peers()) return;
  auto& port = ports_[mine.port];
  port.rail = result.rail;
  if (result.reached && is_first_attempt(result.purpose))
    port.uplinks.met({mine.port, theirs.node, theirs.port, result.transfer});

  const bool excused =
      result.has(Reason::congestion) || (result.failed() && result.purpose == Purpose::route_check);
  const bool outward =
      !result.reached ||
      (result.transfer && initiator_direction(result.transfer->operation) == Direction::transmit &&
       result.transfer->memory == Memory::host);
  const auto is_same = [&](const Streak& streak) {
    return streak.peer == theirs.node && streak.flow_label == result.flow_label;
  };
  if (result.passed()) std::erase_if(port.streaks, is_same);
  if (!outward || !(excused || result.failed()) || result.purpose == Purpose::spot_check) return;

  auto streak = std::ranges::find_if(port.streaks, is_same);
  if (streak == port.streaks.end()) {
    if (port.streaks.size() == kMostStreaks) port.streaks.pop_back();
    streak = port.streaks.insert(port.streaks.begin(), {theirs.node, result.flow_label});
  }
  streak->lows += excused ? 1 : 3;
  const auto is_bad_itself = [&](Role role) {
    return result.ends[role].health.explains(result.ability(role));
  };
  if (streak->lows < kThresholds.lows_to_trace || now < port.rests_until ||
      (result.congested && result.steady_jobs) || is_bad_itself(Role::initiator) ||
      is_bad_itself(Role::responder) || port.cases.size() == kMostCablesOfAPort ||
      std::ranges::any_of(port.cases, is_open<Case>))
    return;
  // It is not traced again, however long it goes on.
  streak->lows = std::numeric_limits<int>::min();
  advance(port, port.cases.insert(port.cases.end(), Case{CableInquiry(result, now)}), now);
}

void CableDiagnosis::advance(PortCables& port, std::list<Case>::iterator which, Time now) {
  auto& inquiry = which->inquiry;
  const bool is_known = is_open(*which) && std::ranges::any_of(port.cases, [&](const Case& other) {
                          return other.inquiry.explains(inquiry);
                        });
  if (auto step = is_known ? std::nullopt : inquiry.next(context_, now))
    return which->pending.plan(std::move(*step), now);
  if (!is_known && inquiry.was_fruitless()) port.rests_until = now + kRoutineSlots * context_.slot;
  port.cases.erase(which);
}

void CableDiagnosis::launch(Time now, uint64_t& last_id, std::vector<Task>& tasks) {
  for (auto& [id, port] : ports_) {
    for (auto& each : port.cases) {
      if (auto task = each.pending.launch(now, last_id)) tasks.push_back(std::move(*task));
    }
  }
}

void CableDiagnosis::launch_routine(Time now, uint64_t& last_id, std::vector<Task>& tasks) {
  const bool takes_turn = now >= next_turn_ && !ports_.empty();
  const size_t chosen = takes_turn ? turn_++ % ports_.size() : SIZE_MAX;
  for (size_t index = 0; auto& [id, port] : ports_) {
    const bool is_chosen = index++ == chosen;
    if (is_chosen) next_turn_ = now + (port.uplinks.is_new() ? 1 : kRoutineSlots) * context_.slot;
    const bool is_due = is_chosen || (now >= port.next_routine && port.uplinks.is_urgent());
    // An inquiry needs all the answers that the switches will give.
    if (!is_due || !port.uplinks.is_routed() || !port.routine.idle() ||
        std::ranges::any_of(port.cases, is_open<Case>))
      continue;
    port.routine.plan({port.uplinks.next(context_)}, now);
    tasks.push_back(*port.routine.launch(now, last_id));
  }
}

bool CableDiagnosis::task_done(uint64_t id, const ProbeResult* result, Time now) {
  for (auto& [port_id, port] : ports_) {
    if (port.routine.returns(id)) {
      port.uplinks.record(result, now);
      port.next_routine = now + kTraceInterval;
      return true;
    }
    for (auto each = port.cases.begin(); each != port.cases.end(); ++each) {
      if (!each->pending.returns(id)) continue;
      each->inquiry.record(result, now);
      if (context_.membership.has_peers()) {
        advance(port, each, now);
      } else {
        port.cases.erase(each);
      }
      return true;
    }
  }
  return false;
}

Time CableDiagnosis::next_due() const {
  auto due = Time::max();
  for (const auto& [id, port] : ports_) {
    for (const auto& each : port.cases) due = std::min(due, each.pending.due());
  }
  return due;
}

std::vector<Fault> CableDiagnosis::findings() const {
  std::vector<Fault> findings;
  for (const auto& [id, port] : ports_) {
    for (const auto& each : port.cases) {
      if (const auto& fault = each.inquiry.fault()) findings.push_back(*fault);
    }
    port.uplinks.add_warnings(findings, port.rail, context_);
  }
  return findings;
}

bool CableDiagnosis::inquiring() const {
  return std::ranges::any_of(ports_ | std::views::values, [](const PortCables& port) {
    return std::ranges::any_of(port.cases, is_open<Case>);
  });
}

}  // namespace fabricprobe
