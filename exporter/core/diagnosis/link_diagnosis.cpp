#include "exporter/core/diagnosis/link_diagnosis.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostWaitingInquiries = 4;

Ability own_ability(const LinkKey& link) { return Ability::at_initiator(link.transfer); }

bool same_ports(const LinkKey& a, const LinkKey& b) {
  return a.port == b.port && a.peer == b.peer && a.peer_port == b.peer_port;
}

// Congestion does not excuse a port's retest. But it may explain the link that the retest took, unless both
// ports keep failing with everyone, as they do on a slow leaf or rail.
bool may_be_congestion(const ProbeResult& result) {
  const auto keeps_failing = [&](Role role) {
    return result.ends[role].health.standing(result.ability(role)) >= Standing::failing;
  };
  return result.purpose == Purpose::retest && result.failed() && result.congested &&
         !(keeps_failing(Role::initiator) && keeps_failing(Role::responder));
}

std::optional<Rate> rate_if_any(float value) { return value > 0 ? std::optional(Rate{value}) : std::nullopt; }

}  // namespace

void LinkDiagnosis::unsettle(const PortLinks& links, FailingLinks::value_type& failing) {
  if (std::exchange(failing.second.settled, false)) events_.push_back({false, fault_of(links, failing)});
}

void LinkDiagnosis::drop_links(PortLinks& links, const auto& doomed) {
  for (auto& failing : links.failing) {
    if (doomed(failing.first)) unsettle(links, failing);
  }
  std::erase_if(links.failing, [&](const auto& failing) { return doomed(failing.first); });
  if (!links.inquiries.empty() && doomed(links.inquiries.front().link())) links.pending.drop();
  std::erase_if(links.inquiries, [&](const LinkInquiry& inquiry) { return doomed(inquiry.link()); });
}

void LinkDiagnosis::members_changed() {
  const auto& members = context_.membership.cluster->members();
  for (auto& [port, links] : by_port_)
    drop_links(links, [&](const LinkKey& link) { return !members.find(link.peer); });
  table_.keep_only(members);
}

void LinkDiagnosis::forget_port(const PortId& port) {
  drop_links(by_port_[port], [](const LinkKey&) { return true; });
  by_port_.erase(port);
}

void LinkDiagnosis::forget(Memory memory) {
  for (auto& [port, links] : by_port_)
    drop_links(links, [&](const LinkKey& link) { return link.transfer && link.transfer->memory == memory; });
}

void LinkDiagnosis::forget(const LinkKey& link) {
  if (const auto links = by_port_.find(link.port); links != by_port_.end())
    drop_links(links->second, [&](const LinkKey& key) { return same_ports(key, link); });
  table_.forget(link);
}

void LinkDiagnosis::port_faults_changed() {
  for (auto& [port, links] : by_port_) {
    const auto health = ports_.health(port);
    std::erase_if(links.failing, [&](const auto& failing) {
      // With the port repaired, nothing is known of these links until they are measured again.
      const bool stale = failing.second.blame == Blame::local && !health.explains(own_ability(failing.first));
      if (auto* reading = stale ? table_.find(failing.first) : nullptr)
        *reading = {.port = reading->port, .peer_port = reading->peer_port, .kind = reading->kind};
      return stale;
    });
    for (auto& failing : links.failing) {
      if (failing.second.blame == Blame::local || failing.second.blame == Blame::peer ||
          !health.explains(own_ability(failing.first)))
        continue;
      unsettle(links, failing);
      failing.second.blame = Blame::local;
      end_inquiry(links, failing.first);
    }
  }
}

void LinkDiagnosis::observe(const ProbeResult& result, bool one_peer_port, Time now) {
  if (!result.reached && !result.failed()) return;
  if (may_be_congestion(result)) return;
  const auto& [mine, theirs] = result.ends.items;
  LinkKey link{mine.port, theirs.node, theirs.port};
  auto& links = by_port_[link.port];
  links.rail = result.rail;
  if (one_peer_port && table_.find(link) == nullptr) {
    for (const auto& old : table_.links_to(link.peer)) {
      if (old.port == link.port) forget(old);
    }
  }
  if (!result.reached) return failed(links, link, result, now);
  passed(links, link, result, now);
  link.transfer = result.transfer;
  if (result.failed()) failed(links, link, result, now);
  if (result.passed() && result.transfer) passed(links, link, result, now);
}

// A pass on another label took another path, and says nothing of the one that is in doubt.
bool LinkDiagnosis::took_another_path(const PortLinks& links, const LinkKey& link, const ProbeResult& pass) {
  if (!links.inquiries.empty() && links.inquiries.front().link() == link)
    return links.inquiries.front().flow_label() != pass.flow_label;
  const auto failing = links.failing.find(link);
  return failing != links.failing.end() && failing->second.blame == Blame::path &&
         failing->second.flow_label != pass.flow_label;
}

void LinkDiagnosis::passed(PortLinks& links, const LinkKey& link, const ProbeResult& result, Time now) {
  auto* reading = table_.entry(link);
  if (reading == nullptr) return;
  const auto failing = links.failing.find(link);
  if (took_another_path(links, link, result)) {
    if (failing != links.failing.end()) failing->second.retest_at = now;
    return;
  }
  if (failing != links.failing.end()) {
    unsettle(links, *failing);
    links.failing.erase(failing);
  }
  // A stall can lower a reading but not raise it, so one pass confirms itself.
  reading->at = now;
  reading->passed = true;
  reading->strikes = 0;
  if (link.transfer) {
    reading->value = static_cast<float>(result.bandwidth->bytes_per_second);
    reading->expected = static_cast<float>(result.expected->bytes_per_second);
  } else if (result.latency) {
    reading->value = static_cast<float>(to_seconds(*result.latency));
  }
  end_inquiry(links, link);
}

void LinkDiagnosis::failed(PortLinks& links, const LinkKey& link, const ProbeResult& result, Time now) {
  auto* reading = table_.entry(link);
  if (reading == nullptr) return;
  reading->at = now;
  reading->strikes = std::min(reading->strikes + 1, 100);
  reading->value = static_cast<float>(result.bandwidth.value_or(Rate()).bytes_per_second);
  if (link.transfer) reading->expected = static_cast<float>(result.expected->bytes_per_second);

  auto blame = Blame::unknown;
  if (result.ends[Role::responder].health.explains(result.ability(Role::responder))) blame = Blame::peer;
  if (ports_.health(link.port).explains(own_ability(link))) blame = Blame::local;

  if (blame == Blame::unknown && reading->strikes < kThresholds.strikes) {
    if (is_first_attempt(result.purpose)) begin_inquiry(links, link, result, reading->strikes);
    return;
  }
  reading->passed = false;
  auto& entry =
      *links.failing.try_emplace(link, FailingLink{.flow_label = result.flow_label, .since = now}).first;
  auto& failing = entry.second;
  if (blame != Blame::unknown) unsettle(links, entry);
  if (!failing.settled) {
    failing.blame = blame;
    failing.reason = result.problem->reason;
  }
  failing.detail = result.problem->detail;
  failing.put_off_retest(context_.slot, now);

  if (blame != Blame::unknown) return end_inquiry(links, link);
  // A link that nobody could be blamed for is looked into again whenever the tournament comes round to it.
  const bool is_open =
      !failing.settled || (failing.blame == Blame::unknown && is_first_attempt(result.purpose));
  if (is_open && begin_inquiry(links, link, result, reading->strikes)) failing.flow_label = result.flow_label;
}

void LinkDiagnosis::blame(const LinkKey& link, const ProbeResult& failure, Blame blame, Time now) {
  auto* reading = table_.entry(link);
  if (reading == nullptr || has_fault(link)) return;
  reading->at = now;
  reading->passed = false;
  reading->value = static_cast<float>(failure.bandwidth->bytes_per_second);
  reading->expected = static_cast<float>(failure.expected->bytes_per_second);
  auto& links = by_port_[link.port];
  auto& failing = links.failing[link] = {
      .flow_label = failure.flow_label, .since = now, .detail = failure.problem->detail};
  failing.put_off_retest(context_.slot, now);
  end_inquiry(links, link);
  settle(links, link, blame);
}

bool LinkDiagnosis::has_fault(const LinkKey& link) const {
  const auto links = by_port_.find(link.port);
  if (links == by_port_.end()) return false;
  const auto failing = links->second.failing.find(link);
  return failing != links->second.failing.end() &&
         (failing->second.settled || failing->second.blame != Blame::unknown);
}

bool LinkDiagnosis::begin_inquiry(PortLinks& links, const LinkKey& link, const ProbeResult& failure,
                                  int strikes) {
  if (links.inquiries.size() == kMostWaitingInquiries ||
      std::ranges::contains(links.inquiries, link, &LinkInquiry::link)) {
    return false;
  }
  links.inquiries.emplace_back(link, failure, strikes);
  return true;
}

void LinkDiagnosis::end_inquiry(PortLinks& links, const LinkKey& link) {
  const auto inquiry = std::ranges::find(links.inquiries, link, &LinkInquiry::link);
  if (inquiry == links.inquiries.end()) return;
  if (inquiry == links.inquiries.begin()) links.pending.drop();
  links.inquiries.erase(inquiry);
}

void LinkDiagnosis::advance(PortLinks& links, Time now) {
  while (!links.inquiries.empty()) {
    const auto link = links.inquiries.front().link();
    auto next = links.inquiries.front().next(context_, ports_.health(link.port));
    links.retesting = false;
    if (auto* step = std::get_if<Step>(&next)) return links.pending.plan(std::move(*step), now);

    end_inquiry(links, link);
    if (const auto* blame = std::get_if<Blame>(&next)) settle(links, link, *blame);
  }
}

void LinkDiagnosis::settle(PortLinks& links, const LinkKey& link, Blame blame) {
  const auto failing = links.failing.find(link);
  if (failing == links.failing.end() || (failing->second.settled && failing->second.blame == blame)) return;
  unsettle(links, *failing);
  failing->second.blame = blame;
  failing->second.settled = true;
  events_.push_back({true, fault_of(links, *failing)});
}

// One standing fault a slot for each port, and each less often as it ages: a thousand peers may all have a
// failing link to the same bad port.
void LinkDiagnosis::plan_retest(PortLinks& links, Time now) {
  links.next_retest = now + context_.slot;
  FailingLinks::value_type* oldest = nullptr;
  for (auto& failing : links.failing) {
    if (failing.second.blame == Blame::local || failing.second.retest_at > now) continue;
    if (oldest == nullptr || failing.second.retest_at < oldest->second.retest_at) oldest = &failing;
  }
  if (oldest == nullptr) return;
  oldest->second.put_off_retest(context_.slot, now);
  links.retesting = true;
  links.pending.plan(
      {repeat_of(oldest->first, oldest->second.flow_label, context_.membership.name), context_.jitter()},
      now);
}

void LinkDiagnosis::launch(Time now, uint64_t& last_id, std::vector<Task>& tasks) {
  for (auto& [port, links] : by_port_) {
    if (links.pending.idle()) advance(links, now);
    if (links.pending.idle() && now >= links.next_retest) plan_retest(links, now);
    if (auto task = links.pending.launch(now, last_id)) tasks.push_back(std::move(*task));
  }
}

void LinkDiagnosis::task_done(uint64_t id, const ProbeResult* result) {
  for (auto& [port, links] : by_port_) {
    if (!links.pending.returns(id) || links.retesting) continue;
    // An answer to a question about the peer's port comes with a pass of the light probe, not a failure.
    const auto link = links.inquiries.front().link();
    const auto failing = links.failing.find(link);
    if (result != nullptr && failing != links.failing.end() &&
        result->ends[Role::responder].node == link.peer &&
        result->ends[Role::responder].health.explains(own_ability(link).mirrored())) {
      unsettle(links, *failing);
      failing->second.blame = Blame::peer;
      return end_inquiry(links, link);
    }
    return links.inquiries.front().record(result, context_);
  }
}

Time LinkDiagnosis::next_due() const {
  auto due = Time::max();
  for (const auto& [port, links] : by_port_) {
    if (!links.pending.idle()) {
      due = std::min(due, links.pending.due());
    } else if (!links.inquiries.empty()) {
      due = Time::min();
    } else if (!links.failing.empty()) {
      due = std::min(due, links.next_retest);
    }
  }
  return due;
}

Fault LinkDiagnosis::fault_of(const PortLinks& links, const FailingLinks::value_type& failing) const {
  const auto& [link, state] = failing;
  Fault fault{.port = link.port,
              .rail = links.rail,
              .reason = state.reason,
              .direction = own_ability(link).direction(),
              .blame = state.blame,
              .transfer = link.transfer,
              .peer = link.peer,
              .peer_port = link.peer_port,
              .since = state.since,
              .evidence = {.peers = {link.peer}, .flow_labels = {state.flow_label}, .detail = state.detail}};
  if (const auto* reading = link.transfer ? table_.find(link) : nullptr) {
    fault.evidence.measured = rate_if_any(reading->value);
    fault.evidence.expected = rate_if_any(reading->expected);
  }
  return fault;
}

std::vector<LinkRow> LinkDiagnosis::rows(const std::string& peer, std::span<const TransferKind> kinds) const {
  std::vector<LinkRow> rows;
  for (const auto& light : table_.links_to(peer)) {
    const auto links = by_port_.find(light.port);
    if (links == by_port_.end()) continue;
    const auto& failing = links->second.failing;
    const auto latency = table_.find(light)->value;
    for (size_t i = 0; i < std::max<size_t>(kinds.size(), 1); ++i) {
      auto& row = rows.emplace_back(LinkRow{.link = light});
      if (!kinds.empty()) row.link.transfer = kinds[i];
      if (latency > 0) row.latency = from_seconds(latency);
      if (const auto* reading = table_.find(row.link)) {
        if (reading->passed) row.pass = true;
        if (row.link.transfer) {
          row.bandwidth = rate_if_any(reading->value);
          row.expected = rate_if_any(reading->expected);
        }
        if (reading->at != Time()) row.measured_at = reading->at;
      }
      // A link that cannot be reached fails for every kind of transfer.
      const auto fault = failing.contains(light) ? failing.find(light) : failing.find(row.link);
      if (fault == failing.end()) continue;
      row.pass = false;
      row.fault = fault_of(links->second, *fault);
    }
  }
  return rows;
}

EnumMap<Blame, int> LinkDiagnosis::failing_links(const PortId& port) const {
  EnumMap<Blame, int> counts;
  if (const auto links = by_port_.find(port); links != by_port_.end()) {
    for (const auto& [link, failing] : links->second.failing) {
      if (failing.settled || failing.blame != Blame::unknown) ++counts[failing.blame];
    }
  }
  return counts;
}

std::vector<Fault> LinkDiagnosis::fabric_faults(bool unsettled) const {
  constexpr size_t kMostPerPort = 16;
  std::vector<Fault> faults;
  for (const auto& [port, links] : by_port_) {
    const auto limit = faults.size() + kMostPerPort;
    for (const auto& failing : links.failing) {
      const bool wanted = failing.second.settled || (unsettled && failing.second.blame == Blame::unknown);
      if (wanted && faults.size() < limit) faults.push_back(fault_of(links, failing));
    }
  }
  return faults;
}

bool LinkDiagnosis::inquiring() const {
  return std::ranges::any_of(by_port_, [](const auto& links) { return !links.second.inquiries.empty(); });
}

}  // namespace fabricprobe
