#include "exporter/core/diagnosis/loss_diagnosis.hpp"

#include <cmath>

namespace fabricprobe {
namespace {

// Over this time old resends fade, and after it new ones are a fresh start.
constexpr Duration kResendMemory = 1min;

}  // namespace

LossDiagnosis::Case* LossDiagnosis::find(const PortId& id) {
  const auto found = std::ranges::find(cases_, id, &Case::id);
  return found == cases_.end() ? nullptr : &*found;
}

void LossDiagnosis::set_ports(std::span<const PortSituation> ports) {
  std::erase_if(
      cases_, [&](const Case& port) { return !std::ranges::contains(ports, port.id(), &PortSituation::id); });
  for (const auto& situation : ports) {
    auto* known = find(situation.id);
    (known != nullptr ? *known : cases_.emplace_back()).situation = situation;
  }
}

void LossDiagnosis::restore(const Fault& fault, Time now) {
  if (auto* port = find(fault.port)) {
    port->finding = fault;
    plan_recount(*port, now);
  }
}

void LossDiagnosis::forget() {
  for (auto& port : cases_) clear(port);
}

void LossDiagnosis::clear(Case& port) {
  set_finding(port, std::nullopt);
  port.inquiry.reset();
  port.pending.drop();
}

// A port that is down or slow loses packets as a matter of course.
bool LossDiagnosis::is_known_bad(const Case& port) const {
  const auto standings = port_diagnosis_.health(port.id()).standings;
  return std::ranges::contains(standings, Standing::faulted);
}

bool LossDiagnosis::stands_out(const Case& port) const {
  std::vector<double> others;
  for (const auto& sibling : cases_) {
    if (&sibling != &port && sibling.bytes > 0) others.push_back(sibling.resends_per_byte());
  }
  std::ranges::sort(others);
  return others.empty() ||
         port.resends_per_byte() > kThresholds.times_more_often * others[(others.size() - 1) / 2];
}

void LossDiagnosis::sample(const PortId& id, Totals totals, bool physical_errors_rise, Time now) {
  auto* port = find(id);
  if (port == nullptr) return;
  port->physical_errors_rise = physical_errors_rise;
  const auto before = std::exchange(port->last, totals);
  const auto from = std::exchange(port->sampled_at, now);
  if (!from || totals.resends < before.resends || totals.bytes < before.bytes) return;
  const double fading = std::exp(-to_seconds(now - *from) / to_seconds(kResendMemory));
  port->resends = port->resends * fading + static_cast<double>(totals.resends - before.resends);
  port->bytes = port->bytes * fading + static_cast<double>(totals.bytes - before.bytes);

  if (port->finding && port->finding->warning && physical_errors_rise) set_finding(*port, port->finding);
  if (totals.resends == before.resends) return;
  if (now > std::exchange(port->last_resend, now) + kResendMemory)
    port->resending_since = port->rests_until = now;
  if (now >= port->rests_until && stands_out(*port)) begin_inquiry(*port, now);
}

void LossDiagnosis::begin_inquiry(Case& port, Time now) {
  if (port.inquiry || port.finding || is_known_bad(port)) return;
  port.inquiry.emplace(port.id(), port.situation.rail);
  advance(port, now);
}

void LossDiagnosis::advance(Case& port, Time now) {
  auto next = port.inquiry->next(context_);
  if (auto* step = std::get_if<Step>(&next); step != nullptr && !is_known_bad(port))
    return port.pending.plan(std::move(*step), now);
  port.inquiry.reset();
  port.pending.drop();
  if (auto* found = std::get_if<Fault>(&next); found != nullptr && !is_known_bad(port)) {
    found->since = now;
    port.clean_counts = 0;
    set_finding(port, std::move(*found));
  }
  // The longer a port resends for no fault of its own, the less often it is counted.
  port.rests_until =
      now + std::clamp<Duration>((now - port.resending_since) / 2, 2 * context_.slot, kThresholds.history);
  if (port.finding) plan_recount(port, now);
}

void LossDiagnosis::set_finding(Case& port, std::optional<Fault> finding) {
  if (finding && port.physical_errors_rise) finding->warning = false;
  if (port.finding) events_.push_back({false, *port.finding});
  port.finding = std::move(finding);
  if (port.finding) events_.push_back({true, *port.finding});
}

void LossDiagnosis::plan_recount(Case& port, Time now) {
  const auto& membership = context_.membership;
  if (!membership.has_peers()) return;
  const auto witness =
      membership.cluster->nearness(port.situation.rail).outward(*membership.index, port.recounts++ % 8);
  const auto delay = port.clean_counts > 0 ? context_.jitter() : kThresholds.lasting_slots() * context_.slot;
  port.pending.plan(
      {count_with(membership.name, port.id(), membership.cluster->members()[witness], context_), delay}, now);
}

void LossDiagnosis::observe(const ProbeResult& count, Role role, Time now) {
  auto* port = find(count.ends[role].port);
  if (port == nullptr || !count.passed()) return;
  const bool clean = !count.lost_packets();
  if (!clean && now >= port->rests_until) begin_inquiry(*port, now);
  // Once the jobs have gone, a warning can be put to the proof.
  if (!clean && port->finding && port->finding->warning && !port->inquiry && !count.beside_job &&
      !count.steady_jobs)
    port->inquiry.emplace(port->id(), port->situation.rail);
  if (port->inquiry) {
    port->inquiry->add(count, role);
    if (!port->pending.under_way()) advance(*port, now);
  }
  if (!port->finding) return;
  // Loss with a witness that is lossy itself says nothing of this port.
  if (!clean && !count.ends[other(role)].health.may_lose_packets) port->clean_counts = 0;
  if (clean && ++port->clean_counts >= kThresholds.passes_to_clear) clear(*port);
}

void LossDiagnosis::launch(Time now, uint64_t& last_id, std::vector<Task>& tasks) {
  for (auto& port : cases_) {
    if (port.inquiry && port.pending.idle()) advance(port, now);
    if (port.finding && port.pending.idle()) plan_recount(port, now);
    if (auto task = port.pending.launch(now, last_id)) tasks.push_back(std::move(*task));
  }
}

void LossDiagnosis::task_done(uint64_t id, const ProbeResult* result, Time now) {
  for (auto& port : cases_) {
    if (!port.pending.returns(id)) continue;
    if (!port.inquiry) return plan_recount(port, now);
    port.inquiry->record(result);
    return advance(port, now);
  }
}

Time LossDiagnosis::next_due() const {
  auto due = Time::max();
  for (const auto& port : cases_) due = std::min(due, port.pending.due());
  return due;
}

std::vector<Fault> LossDiagnosis::findings() const {
  std::vector<Fault> findings;
  for (const auto& port : cases_) {
    if (port.finding && !port.situation.down) findings.push_back(*port.finding);
  }
  return findings;
}

bool LossDiagnosis::has_fault(const PortId& id) const {
  const auto port = std::ranges::find(cases_, id, &Case::id);
  return port != cases_.end() && port->finding && !port->finding->warning;
}

}  // namespace fabricprobe
