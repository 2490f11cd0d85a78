#include "exporter/core/sweep/sweep_judge.hpp"

#include <ranges>

namespace fabricprobe {
namespace {

// The unit of a diagnosis's waits. An operator is waiting too.
constexpr Duration kCheckSlot = 500ms;

// Ports on one PCIe link need not share it evenly. If one took more than its part, the sum decides.
void judge_together(std::span<ProbeResult*> card, double pass_ratio) {
  double measured = 0;
  double expected = 0;
  bool one_took_more = false;
  for (const auto* result : card) {
    if (!result->bandwidth) return;
    measured += result->bandwidth->bytes_per_second;
    expected += result->expected->bytes_per_second;
    one_took_more |= *result->bandwidth > *result->expected * 1.02;
  }
  if (!one_took_more || measured < expected * pass_ratio) return;
  for (auto* result : card) result->problem.reset();
}

// What the host's probes have found, and so what the check's own can refute.
bool is_from_probes(const Fault& fault) {
  return fault.drains() && !is_port_state(fault.reason) && fault.reason != Reason::other;
}

double severity(const Fault& fault) {
  const auto& evidence = fault.evidence;
  return evidence.measured && evidence.expected ? *evidence.measured / *evidence.expected : 0;
}

}  // namespace

SweepJudge::SweepJudge(CheckResults& findings, std::span<const Participant> participants,
                       const std::shared_ptr<const Cluster>& cluster, uint64_t seed)
    : findings_(findings), random_(seed) {
  for (const auto& participant : participants) {
    const auto& name = participant.view.name;
    by_name_[name] = by_host_[participant.host] = members_.size();
    members_.emplace_back(participant, random_.next())
        .diagnosis.configure({cluster, cluster->members().find(name), name}, kCheckSlot, true);
    update(members_.size() - 1, participant.view);
    for (const auto& fault : participant.findings) {
      if (is_from_probes(fault)) members_.back().diagnosis.restore(fault, fault.since);
    }
  }
}

void SweepJudge::set_switches(const std::shared_ptr<const SwitchAddresses>& switches) {
  for (auto& member : members_) member.diagnosis.set_switches(switches);
}

void SweepJudge::update(size_t participant, const NodeView& view) {
  auto& member = members_[participant];
  member.ports.clear();
  std::vector<PortSituation> situations;
  for (const auto index : member.participant.ports) {
    const auto& id = member.participant.view.ports[index].id;
    const auto port = std::ranges::find(view.ports, id, &PortView::id);
    if (port == view.ports.end()) continue;
    // A rate that is not known yet may be learnt in the check's own meetings.
    situations.emplace_back(situation_of(*port)).can_transfer = !port->unusable && !port->occupied;
    member.ports.push_back(*port);
    findings_.hosts[member.participant.host].ports[index].rail = port->rail;
  }
  member.diagnosis.set_ports(std::move(situations));
}

void SweepJudge::enter(SweepStep& step) {
  for (auto& meeting : step.meetings) {
    if (meeting.flow_label == 0) meeting.flow_label = flow_label_from(random_.next());
    for (auto& link : meeting.links) {
      link.index = next_link_++;
      if (link.index < findings_.links.size()) continue;
      findings_.links.push_back({.host = members_[meeting.initiator].participant.host,
                                 .peer = members_[meeting.responder].participant.host,
                                 .port = link.port,
                                 .peer_port = link.peer_port.value_or(CheckResults::Link::kNoPort),
                                 .transfer = meeting.transfer,
                                 .reason = Reason::peer_away});
    }
  }
  settled_.resize(findings_.links.size());
  worst_.resize(findings_.links.size());
}

Task SweepJudge::task_for(const PlannedMeeting& meeting) const {
  const auto& initiator = members_[meeting.initiator].participant.view;
  const auto& responder = members_[meeting.responder].participant.view;
  Task task{.initiator = initiator.name,
            .responder = responder.name,
            .transfer = meeting.transfer,
            .flow_label = meeting.flow_label};
  for (const auto& link : meeting.links) task.ports.push_back(initiator.ports[link.port].id);
  if (meeting.links.size() == 1 && meeting.links.front().peer_port)
    task.responder_port = responder.ports[*meeting.links.front().peer_port].id;
  return task;
}

void SweepJudge::observe(ProbeResult& result, size_t initiator, size_t responder, Time now) {
  const EnumMap<Role, Diagnosis*> ends{{&members_[initiator].diagnosis, &members_[responder].diagnosis}};
  for (const auto role : values_of<Role>())
    result.ends[role].health = ends[role]->ports().health(result.ends[role].port);
  if (initiator == responder) return;
  for (const auto role : values_of<Role>()) {
    ends[role]->observe(result, role, now);
    ends[role]->take_events();
  }
}

uint32_t SweepJudge::detail_number(const std::string& detail) {
  if (detail.empty()) return 0;
  const auto [entry, is_new] = detail_numbers_.try_emplace(detail, findings_.details.size());
  if (is_new) findings_.details.push_back(detail);
  return entry->second;
}

void SweepJudge::note(size_t index, const ProbeResult& result) {
  auto& link = findings_.links[index];
  // One failure that could not be repeated is no verdict.
  auto& worst = worst_[index];
  const bool had_a_verdict = link.passed() || (link.failed() && worst.failures_in_a_row > 1);
  worst.failures_in_a_row = result.passed() ? 0 : worst.failures_in_a_row + result.failed();
  link.attempts += !result.skipped();
  link.failed_attempts += result.failed();
  if (result.skipped() && (had_a_verdict || settled_[index])) return;

  const auto bandwidth = static_cast<float>(result.bandwidth.value_or(Rate()).bytes_per_second);
  const auto latency = static_cast<float>(to_seconds(result.latency.value_or(Duration())));
  if (settled_[index]) {
    if (result.bandwidth) link.bandwidth = std::min(link.bandwidth, bandwidth);
    link.latency = std::max(link.latency, latency);
    return;
  }
  // A soak shows each link's worst readings, but not those of a failure that passed on a repeat.
  if (result.passed()) worst = {std::min(worst.bandwidth, bandwidth), std::max(worst.latency, latency)};
  link.bandwidth = result.passed() ? worst.bandwidth : bandwidth;
  link.latency = std::max(worst.latency, latency);
  link.expected = static_cast<float>(result.expected.value_or(Rate()).bytes_per_second);
  link.reason = result.problem ? std::optional(result.problem->reason) : std::nullopt;
  link.caused_by = result.caused_by;
  const auto detail = result.problem ? result.problem->detail : "";
  link.detail = detail_number(detail.empty() && result.pcie_bound && result.bandwidth
                                  ? "PCIe, not the wire, sets the expected rate"
                                  : detail);
  if (link.failed()) failing_.push_back(index);
}

void SweepJudge::record(const SweepStep& step, std::span<std::vector<ProbeResult>> results, double pass_ratio,
                        Time now) {
  std::map<std::pair<size_t, std::string>, std::vector<ProbeResult*>> cards;
  for (size_t i = 0; i < step.meetings.size(); ++i) {
    const auto& meeting = step.meetings[i];
    const auto& port = members_[meeting.initiator].participant.view.ports[meeting.links.front().port];
    if (meeting.ports_on_slot > 1 && !results[i].empty())
      cards[{meeting.initiator, card_of(port)}].push_back(&results[i].front());
  }
  for (auto& [name, card] : cards) judge_together(card, pass_ratio);

  for (size_t i = 0; i < step.meetings.size(); ++i) {
    const auto& meeting = step.meetings[i];
    for (const auto& link : meeting.links) {
      const auto& id = members_[meeting.initiator].participant.view.ports[link.port].id;
      const auto result = std::ranges::find(
          results[i], id, [](const ProbeResult& r) { return r.ends[Role::initiator].port; });
      if (result == results[i].end()) continue;
      note(link.index, *result);
      result->purpose = Purpose::scheduled;
      observe(*result, meeting.initiator, meeting.responder, now);
    }
  }
}

std::optional<Blame> SweepJudge::port_to_blame(const CheckResults::Link& link) const {
  const bool timed = link.transfer && link.reason != Reason::unreachable && link.reason != Reason::mtu;
  const auto ability = Ability::at_initiator(timed ? link.transfer : std::nullopt);
  const auto explains = [this](uint32_t host, uint8_t port, Ability seen) {
    return port != CheckResults::Link::kNoPort && members_[by_host_.at(host)]
                                                      .diagnosis.ports()
                                                      .health(findings_.hosts[host].ports[port].id)
                                                      .explains(seen);
  };
  if (explains(link.host, link.port, ability)) return Blame::local;
  if (explains(link.peer, link.peer_port, ability.mirrored())) return Blame::peer;
  return std::nullopt;
}

bool SweepJudge::worth_repeating(const CheckResults::Link& link) const {
  if (link.failed()) return !port_to_blame(link) && !confirmed_fault(link);
  return link.reason && is_transient(*link.reason);
}

bool SweepJudge::narrow(SweepStep& step) const {
  const auto done = [this](const PlannedMeeting::Link& link) {
    return settled_[link.index] || !worth_repeating(findings_.links[link.index]);
  };
  // A link that failed under the others' load must be repeated under it.
  if (step.together)
    return std::ranges::any_of(step.meetings,
                               [&](const PlannedMeeting& meeting) { return !done(meeting.links.front()); });
  return step.keep_links(
      [&](const PlannedMeeting&, const PlannedMeeting::Link& link) { return !done(link); });
}

void SweepJudge::end_pass() {
  for (const auto index : std::exchange(failing_, {})) {
    auto& link = findings_.links[index];
    if (link.failed() && !settled_[index] && worst_[index].failures_in_a_row == 1 && worth_repeating(link)) {
      link.detail =
          detail_number(fmt::format("failed once ({}), and was not repeated", name_of(*link.reason)));
      link.reason = Reason::unconfirmed;
    }
    settled_[index] = link.failed();
  }
  next_link_ = 0;
}

bool SweepJudge::investigating() const {
  const auto any_member = [this](auto holds) {
    return std::ranges::any_of(members_, holds, &Member::diagnosis);
  };
  if (any_member([](const Diagnosis& diagnosis) {
        return diagnosis.ports().inquiring() || diagnosis.ports().clearing() ||
               diagnosis.cables().inquiring();
      }))
    return true;
  return any_member([](const Diagnosis& diagnosis) { return diagnosis.links().inquiring(); }) &&
         std::ranges::any_of(failing_, [this](size_t index) {
           return findings_.links[index].failed() && !port_to_blame(findings_.links[index]);
         });
}

std::vector<SweepJudge::Retest> SweepJudge::due(Time now) {
  std::vector<Retest> retests;
  for (size_t i = 0; i < members_.size(); ++i) {
    for (auto& task : members_[i].diagnosis.due(now, last_task_id_)) {
      retests.push_back({i, by_name_.at(task.initiator), by_name_.at(task.responder), std::move(task)});
    }
  }
  return retests;
}

void SweepJudge::retest_done(const Retest& retest, std::span<ProbeResult> results, Time now) {
  for (auto& result : results) {
    result.purpose = retest.task.purpose;
    observe(result, retest.initiator, retest.responder, now);
  }
  members_[retest.asker].diagnosis.task_done(retest.task, results, now);
}

std::optional<Fault> SweepJudge::confirmed_fault(const CheckResults::Link& link) const {
  if (link.peer_port == CheckResults::Link::kNoPort) return std::nullopt;
  const auto kinds = link.transfer ? std::span(&*link.transfer, 1) : std::span<const TransferKind>();
  const auto& peer = members_[by_host_.at(link.peer)].participant.view.name;
  for (const auto& row : members_[by_host_.at(link.host)].diagnosis.links().rows(peer, kinds)) {
    if (row.link.port == findings_.hosts[link.host].ports[link.port].id &&
        row.link.peer_port == findings_.hosts[link.peer].ports[link.peer_port].id)
      return row.fault;
  }
  return std::nullopt;
}

void SweepJudge::settle_blame(CheckResults::Link& link) {
  // The two ends of a loopback are both this host's.
  if (const auto blame = link.host == link.peer ? Blame::local : port_to_blame(link)) {
    link.blame = *blame;
  } else if (const auto fault = confirmed_fault(link)) {
    link.blame = fault->blame;
    if (link.blame != Blame::path) return;
    const auto& detail = findings_.details[link.detail];
    link.detail = detail_number(fmt::format("{}{}flow label {}", detail, detail.empty() ? "" : "; ",
                                            fault->evidence.flow_labels.front()));
  }
}

void SweepJudge::list_suspects(const Member& member) {
  const auto host = member.participant.host;
  const auto chosen = [&](const Fault& fault) {
    return std::ranges::find(member.ports, fault.port, &PortView::id);
  };
  const bool whole_host = member.ports.size() == member.participant.view.ports.size();
  for (const auto& finding : member.findings) {
    const bool applies = finding.port.device.empty() || whole_host || chosen(finding) != member.ports.end();
    if (applies && !finding.of_link() && !is_from_probes(finding))
      (finding.warning ? findings_.warnings : findings_.suspects).push_back({host, finding});
  }
  for (auto& fault : member.diagnosis.port_faults()) {
    if (const auto port = chosen(fault); port != member.ports.end()) {
      name_gpu_part(fault, port->gpu_slot_is_slow);
      fault.neighbor = port->neighbor;
    }
    findings_.suspects.push_back({host, std::move(fault)});
  }
}

void SweepJudge::list_cables(uint32_t host, const std::vector<Fault>& findings) {
  for (const auto& fault : findings) {
    const auto id = [](const CheckResults::Suspect& known) { return known.fault.cable->id; };
    if (fault.cable && !std::ranges::contains(findings_.cables, fault.cable->id, id))
      findings_.cables.push_back({host, fault});
  }
}

void SweepJudge::conclude() {
  end_pass();
  for (auto& link : findings_.links) {
    if (link.failed()) settle_blame(link);
  }
  for (const auto& member : members_) {
    list_suspects(member);
    list_cables(member.participant.host, member.diagnosis.cables().findings());
  }
  // What only an exporter has seen may lie outside this check, and so does not fail it.
  for (auto& member : members_) {
    for (auto& finding : member.findings) finding.warning = true;
    list_cables(member.participant.host, member.findings);
  }
  std::ranges::stable_sort(findings_.suspects, {},
                           [](const CheckResults::Suspect& suspect) { return severity(suspect.fault); });
}

}  // namespace fabricprobe
