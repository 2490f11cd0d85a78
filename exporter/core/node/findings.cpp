// The part of Node that keeps its one list of findings.

#include <algorithm>

#include "exporter/core/node/node.hpp"

namespace fabricprobe {
namespace {

// In slots. In a fleet that is half upgraded, a few partners in a row may not answer.
constexpr int kLongestSolitude = 12;
constexpr size_t kPeersMissed = 3;

bool same_finding(const Fault& a, const Fault& b) {
  return a.port == b.port && a.reason == b.reason && a.direction == b.direction &&
         (!a.cable || a.cable->id == b.cable->id);
}

Fault warning_from(const Problem& problem) {
  return {.warning = true, .reason = problem.reason, .evidence = {.detail = problem.detail}};
}

void add_switch_warning(const LocalPort& port, std::vector<Fault>& warnings, Time now) {
  const auto outages = std::ranges::count_if(port.sharing.outages,
                                             [&](Time outage) { return now < outage + kThresholds.history; });
  if (std::cmp_less(outages, kThresholds.flaps)) return;
  warnings.push_back(
      {.port = port.id(),
       .rail = port.view.rail,
       .warning = true,
       .reason = Reason::flapping,
       .blame = Blame::switch_,
       .evidence = {.detail = fmt::format("down {} times in {}", outages, to_string(kThresholds.history))}});
}

void add_cable_warnings(const LocalPort& port, std::vector<Fault>& warnings) {
  // Nothing is read of a port that has left, so nothing would clear them.
  if (!port.present) return;
  auto problems = port.conditions.physical().warnings();
  if (!port.miscabling.empty()) problems.push_back({Reason::miscabled, port.miscabling});
  for (const auto& problem : problems) {
    auto& warning = warnings.emplace_back(warning_from(problem));
    warning.port = port.id();
    warning.rail = port.view.rail;
  }
}

bool has_passed(const LocalPort& port) {
  const auto& passed = port.statistics.passed;
  return passed[Direction::both] || (passed[Direction::transmit] && passed[Direction::receive]);
}

}  // namespace

std::optional<Problem> Node::why_not_probed(const LocalPort& port, Time now) const {
  if (port.view.unusable) return port.view.unusable;
  if (paused_) return Problem{Reason::paused};
  if (kinds_.empty()) return std::nullopt;
  if (!port.view.capacity) return Problem{Reason::rate_unknown, "set ports.expected_rate"};
  const auto reason = occupied(port, now);
  if (reason != Reason::traffic_unknown) return reason ? std::optional(Problem{*reason}) : std::nullopt;
  if (port.report.port.hidden_functions != HiddenFunctions::none) {
    return Problem{*reason,
                   "a job on its virtual functions cannot be seen; if none uses them, set "
                   "ports.ignore_virtual_functions"};
  }
  return Problem{*reason,
                 "no counter shows its traffic, so a job cannot be seen; in a pod use the host's network, or "
                 "set probe.quiet_period: 0 to probe regardless"};
}

std::vector<Fault> Node::standing_faults() const {
  std::vector<Fault> faults;
  for (const auto& port : ports_.all()) {
    for (const auto& [reason, evidence] : port.conditions.faults()) {
      // What it last negotiated is no news while it carries nothing.
      if (situation_of(port.view).down && reason != port.view.condition->reason && reason != Reason::flapping)
        continue;
      const bool with_its_switch = reason == Reason::port_down && port.sharing.outage &&
                                   port.sharing.outage == port.conditions.last_flap();
      faults.push_back({.port = port.id(),
                        .rail = port.view.rail,
                        .reason = reason,
                        .blame = with_its_switch ? Blame::switch_ : Blame::local,
                        .evidence = evidence,
                        .widespread = port.sharing.widespread == reason});
    }
  }
  if (const auto shortage = ports_.unnamed_shortage())
    faults.push_back({.reason = shortage->reason, .evidence = {.detail = shortage->detail}});
  for (auto& fault : diagnosis_.port_faults()) {
    const auto port = std::ranges::find(ports_.all(), fault.port, &LocalPort::id);
    if (port != ports_.all().end()) {
      fault.rail = port->view.rail;
      name_gpu_part(fault, port->gpu.report() && port->gpu.report()->slot_is_slow());
    }
    if (std::ranges::none_of(faults, [&](const Fault& f) { return same_finding(f, fault); }))
      faults.push_back(std::move(fault));
  }
  return faults;
}

std::optional<Fault> Node::warning_of(const LocalPort& port, Time now) const {
  const auto& hardware = port.report.port;
  if (!port.active() && port.expectation.level == Expected::perhaps) {
    return warning_from({port.present ? Reason::port_down : Reason::port_missing,
                         outage_text(port.present ? &hardware : nullptr, port.expectation.why)});
  }
  if (const auto why = why_not_probed(port, now)) {
    // Where a peer has a higher rate, the usual one will soon be known.
    const bool is_set_up = why->reason == Reason::local_setup || why->reason == Reason::traffic_unknown ||
                           (why->reason == Reason::rate_unknown && !(hardware.rate && hardware.mtu)) ||
                           (why->reason == Reason::unsupported && hardware.transport == Transport::iwarp);
    if (is_set_up) return warning_from(*why);
    if (port.view.unusable) return std::nullopt;
  }
  if (const auto why = settings_.membership.has_peers() ? port.isolation(ports_.peers()) : std::nullopt)
    return warning_from(*why);
  // There is no control for a loopback, so it accuses nothing.
  if (const auto& loopback = port.statistics.loopback;
      port.statistics.loopback_failures >= kThresholds.strikes) {
    auto warning = warning_from(*loopback->problem);
    warning.loopback = true;
    warning.peer_port = port.id();
    warning.evidence.measured = loopback->bandwidth;
    warning.evidence.expected = loopback->expected;
    return warning;
  }
  if (!port.understates_rate()) return std::nullopt;
  return warning_from(
      {Reason::rate_understated, fmt::format("it reports {}, and ports like it have read {}",
                                             to_string(*hardware.rate), to_string(port.highest_reading))});
}

void Node::add_speed_warnings(const LocalPort& port, std::vector<Fault>& warnings) const {
  const auto warn = [&](Reason reason, std::array<bool, 2> ways, auto evidence_of) {
    if (!ways[0] && !ways[1]) return;
    const auto way = ways[0] ? Direction::transmit : Direction::receive;
    warnings.push_back({.port = port.id(),
                        .rail = port.view.rail,
                        .warning = true,
                        .reason = reason,
                        .direction = ways[0] && ways[1] ? Direction::both : way,
                        .evidence = evidence_of(index_of(way))});
  };
  warn(Reason::slow_under_load, port.spot_checks.warned,
       [&](size_t way) { return port.spot_checks.records[way].evidence(); });
  const auto& levels = port.statistics.levels;
  warn(Reason::below_peers, {levels[0].below_peers(), levels[1].below_peers()}, [&](size_t way) {
    return Evidence{.detail =
                        fmt::format("it reads {:.0f}% of the expected rate, and its like on the rail {:.0f}%",
                                    100 * levels[way].own(), 100 * levels[way].usual())};
  });
  for (auto& finding : diagnosis_.loss().findings()) {
    if (finding.port == port.id()) warnings.push_back(std::move(finding));
  }
}

std::vector<Fault> Node::standing_warnings(Time now) const {
  std::vector<Fault> warnings;
  const auto& membership = settings_.membership;
  if (membership.cluster->members().size() > 0 && !membership.index) {
    warnings.push_back(warning_from(
        {Reason::not_listed,
         fmt::format("{} is not among the peers, so it starts no probes to them", settings_.label)}));
  }
  if (membership.has_peers() && !paused_ && missed_peers_.size() >= std::min(ports_.peers(), kPeersMissed) &&
      (!last_met_ || now >= *last_met_ + kLongestSolitude * settings_.slot ||
       why_missed_.reason == Reason::key_mismatch)) {
    warnings.push_back(warning_from({why_missed_.reason, "no peer answers; " + why_missed_.detail}));
  }
  for (const auto& [reason, detail] : own_warnings_) warnings.push_back(warning_from({reason, detail}));

  for (const auto& port : ports_.all()) {
    // A cable in the wrong place may well be the cause of the fault.
    if (std::ranges::contains(faults_, port.id(), &Fault::port) && port.miscabling.empty()) continue;
    if (port.active()) add_speed_warnings(port, warnings);
    add_cable_warnings(port, warnings);
    add_switch_warning(port, warnings, now);
    if (auto warning = warning_of(port, now)) {
      warning->port = port.id();
      warning->rail = port.view.rail;
      warnings.push_back(std::move(*warning));
    }
  }
  const auto is_dark = [](const LocalPort& port) { return !port.active() && !port.lent; };
  if (warnings.empty() && faults_.empty() && !ports_.all().empty() &&
      std::ranges::all_of(ports_.all(), is_dark))
    warnings.push_back(warning_from({Reason::not_active, "no port is active"}));
  return warnings;
}

void Node::replace_findings(std::vector<Fault>& list, std::vector<Fault> fresh, Time now) {
  auto before = std::exchange(list, std::move(fresh));
  for (auto& fault : list) {
    if (const auto* port = fault.cable ? nullptr : ports_.find(fault.port)) {
      fault.evidence.counters_moved = port->conditions.counters_moved();
      fault.neighbor = port->view.neighbor;
    }
    const auto known = std::ranges::find_if(before, [&](const Fault& f) { return same_finding(f, fault); });
    fault.since = known == before.end() ? now : known->since;
    if (known == before.end()) {
      events_.push_back({true, fault});
    } else {
      before.erase(known);
    }
  }
  for (auto& fault : before) events_.push_back({false, std::move(fault)});
}

void Node::collect_events(Time now, bool conditions_changed) {
  bool changed = conditions_changed;
  for (auto& event : diagnosis_.take_events()) {
    changed |= !event.fault.of_link();
    if (!event.fault.of_link()) continue;
    if (const auto* port = ports_.find(event.fault.port))
      event.fault.evidence.counters_moved = port->conditions.counters_moved();
    events_.push_back(std::move(event));
  }
  if (!changed) return;
  // What a port read while it was broken says nothing of it after the repair.
  for (const auto& fault : faults_) {
    if (auto* port = ports_.find(fault.port))
      std::ranges::for_each(port->statistics.levels, &Level::forget_readings);
  }
  replace_findings(faults_, standing_faults(), now);
}

void Node::warn(Reason reason, const std::string& detail) {
  if (detail.empty()) {
    own_warnings_.erase(reason);
  } else {
    own_warnings_[reason] = detail;
  }
}

void Node::review(Time now) {
  if (ports_.review(now)) ports_changed(now);
  review_wiring(now);
  for (auto& port : ports_.all()) judge_spot_checks(port);
  replace_findings(cable_faults_, standing_cable_faults(), now);
  replace_findings(warnings_, standing_warnings(now), now);
  const auto is_settled = [this](const LocalPort& port) {
    return port.view.unusable || has_passed(port) || std::ranges::contains(faults_, port.id(), &Fault::port);
  };
  if (in_doubt_ && !ports_.all().empty() && std::ranges::all_of(ports_.all(), is_settled)) in_doubt_ = false;
}

std::vector<Fault> Node::findings() const {
  auto findings = faults_;
  findings.append_range(cable_faults_);
  std::ranges::move(diagnosis_.links().fabric_faults(true), std::back_inserter(findings));
  findings.insert(findings.end(), warnings_.begin(), warnings_.end());
  return findings;
}

}  // namespace fabricprobe
