#include "exporter/diagnosis/link_diagnosis.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostWaitingInquiries = 4;

Aspect own_aspect(const LinkKey& link) {
  return link.transfer ? Aspect::speed(link.transfer->memory, initiator_direction(link.transfer->operation))
                       : Aspect::reach();
}

bool same_ports(const LinkKey& a, const LinkKey& b) {
  return a.port == b.port && a.peer == b.peer && a.peer_port == b.peer_port;
}

std::optional<Rate> rate_if_any(float value) { return value > 0 ? std::optional(Rate{value}) : std::nullopt; }

}  // namespace

void LinkDiagnosis::unsettle(const Desk& desk, FailingLinks::value_type& failing) {
  if (std::exchange(failing.second.settled, false)) events_.push_back({false, fault_of(desk, failing)});
}

void LinkDiagnosis::drop_links(Desk& desk, const auto& doomed) {
  for (auto& failing : desk.failing) {
    if (doomed(failing.first)) unsettle(desk, failing);
  }
  std::erase_if(desk.failing, [&](const auto& failing) { return doomed(failing.first); });
  if (!desk.inquiries.empty() && doomed(desk.inquiries.front().link())) desk.errand.drop();
  std::erase_if(desk.inquiries, [&](const LinkInquiry& inquiry) { return doomed(inquiry.link()); });
}

void LinkDiagnosis::members_changed() {
  const auto& members = context_.seat.cluster->members();
  for (auto& [port, desk] : desks_)
    drop_links(desk, [&](const LinkKey& link) { return !members.find(link.peer); });
  table_.keep_only(members);
}

void LinkDiagnosis::forget_port(const PortId& port) {
  drop_links(desks_[port], [](const LinkKey&) { return true; });
  desks_.erase(port);
}

void LinkDiagnosis::forget(Memory memory) {
  for (auto& [port, desk] : desks_)
    drop_links(desk, [&](const LinkKey& link) { return link.transfer && link.transfer->memory == memory; });
}

void LinkDiagnosis::forget(const LinkKey& link) {
  if (const auto desk = desks_.find(link.port); desk != desks_.end())
    drop_links(desk->second, [&](const LinkKey& key) { return same_ports(key, link); });
  table_.forget(link);
}

void LinkDiagnosis::port_faults_changed() {
  for (auto& [port, desk] : desks_) {
    const auto health = ports_.health(port);
    std::erase_if(desk.failing, [&](const auto& failing) {
      // With the port repaired, nothing is known of these links until they are measured again.
      const bool stale = failing.second.blame == Blame::local && !health.explains(own_aspect(failing.first));
      if (auto* reading = stale ? table_.find(failing.first) : nullptr)
        *reading = {.port = reading->port, .peer_port = reading->peer_port, .kind = reading->kind};
      return stale;
    });
    for (auto& failing : desk.failing) {
      if (failing.second.blame == Blame::local || failing.second.blame == Blame::peer ||
          !health.explains(own_aspect(failing.first)))
        continue;
      unsettle(desk, failing);
      failing.second.blame = Blame::local;
      end_inquiry(desk, failing.first);
    }
  }
}

void LinkDiagnosis::observe(const ProbeResult& result, bool one_peer_port, Time now) {
  if (!result.reached && !result.failed()) return;
  const auto& [mine, theirs] = result.ends.items;
  LinkKey link{mine.port, theirs.node, theirs.port};
  auto& desk = desks_[link.port];
  desk.rail = result.rail;
  if (one_peer_port && table_.find(link) == nullptr) {
    for (const auto& old : table_.links_to(link.peer)) {
      if (old.port == link.port) forget(old);
    }
  }
  if (!result.reached) return failed(desk, link, result, now);
  passed(desk, link, result, now);
  link.transfer = result.transfer;
  if (result.failed()) failed(desk, link, result, now);
  if (result.passed() && result.transfer) passed(desk, link, result, now);
}

// A pass on another label took another path, and says nothing of the one that is in doubt.
bool LinkDiagnosis::took_another_path(const Desk& desk, const LinkKey& link, const ProbeResult& pass) {
  if (!desk.inquiries.empty() && desk.inquiries.front().link() == link)
    return desk.inquiries.front().flow_label() != pass.flow_label;
  const auto failing = desk.failing.find(link);
  return failing != desk.failing.end() && failing->second.blame == Blame::path &&
         failing->second.flow_label != pass.flow_label;
}

void LinkDiagnosis::passed(Desk& desk, const LinkKey& link, const ProbeResult& result, Time now) {
  auto* reading = table_.entry(link);
  if (reading == nullptr) return;
  const auto failing = desk.failing.find(link);
  if (took_another_path(desk, link, result)) {
    if (failing != desk.failing.end()) failing->second.retest_at = now;
    return;
  }
  if (failing != desk.failing.end()) {
    unsettle(desk, *failing);
    desk.failing.erase(failing);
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
  end_inquiry(desk, link);
}

void LinkDiagnosis::failed(Desk& desk, const LinkKey& link, const ProbeResult& result, Time now) {
  auto* reading = table_.entry(link);
  if (reading == nullptr) return;
  reading->at = now;
  reading->strikes = std::min(reading->strikes + 1, 100);
  reading->value = static_cast<float>(result.bandwidth.value_or(Rate()).bytes_per_second);
  if (link.transfer) reading->expected = static_cast<float>(result.expected->bytes_per_second);

  auto blame = Blame::unknown;
  if (result.ends[Role::responder].health.explains(result.aspect(Role::responder))) blame = Blame::peer;
  if (ports_.health(link.port).explains(own_aspect(link))) blame = Blame::local;

  if (blame == Blame::unknown && reading->strikes < kStrikesToConfirm) {
    if (is_first_attempt(result.purpose)) begin_inquiry(desk, link, result, reading->strikes);
    return;
  }
  reading->passed = false;
  auto& entry =
      *desk.failing.try_emplace(link, FailingLink{.flow_label = result.flow_label, .since = now}).first;
  auto& failing = entry.second;
  if (blame != Blame::unknown) unsettle(desk, entry);
  if (!failing.settled) {
    failing.blame = blame;
    failing.reason = result.problem->reason;
  }
  failing.detail = result.problem->detail;
  failing.put_off_retest(context_.slot, now);

  if (blame != Blame::unknown) return end_inquiry(desk, link);
  // A link that nobody could be blamed for is looked into again whenever the tournament comes round to it.
  const bool is_open =
      !failing.settled || (failing.blame == Blame::unknown && is_first_attempt(result.purpose));
  if (is_open && begin_inquiry(desk, link, result, reading->strikes)) failing.flow_label = result.flow_label;
}

bool LinkDiagnosis::begin_inquiry(Desk& desk, const LinkKey& link, const ProbeResult& failure, int strikes) {
  if (desk.inquiries.size() == kMostWaitingInquiries ||
      std::ranges::find(desk.inquiries, link, &LinkInquiry::link) != desk.inquiries.end()) {
    return false;
  }
  desk.inquiries.emplace_back(link, failure, strikes);
  return true;
}

void LinkDiagnosis::end_inquiry(Desk& desk, const LinkKey& link) {
  const auto inquiry = std::ranges::find(desk.inquiries, link, &LinkInquiry::link);
  if (inquiry == desk.inquiries.end()) return;
  if (inquiry == desk.inquiries.begin()) desk.errand.drop();
  desk.inquiries.erase(inquiry);
}

void LinkDiagnosis::advance(Desk& desk, Time now) {
  while (!desk.inquiries.empty()) {
    const auto link = desk.inquiries.front().link();
    auto next = desk.inquiries.front().next(context_, ports_.health(link.port));
    desk.retesting = false;
    if (auto* step = std::get_if<Step>(&next)) return desk.errand.plan(std::move(*step), now);

    end_inquiry(desk, link);
    if (const auto* blame = std::get_if<Blame>(&next)) settle(desk, link, *blame);
  }
}

void LinkDiagnosis::settle(Desk& desk, const LinkKey& link, Blame blame) {
  const auto failing = desk.failing.find(link);
  if (failing == desk.failing.end() || (failing->second.settled && failing->second.blame == blame)) return;
  unsettle(desk, *failing);
  failing->second.blame = blame;
  failing->second.settled = true;
  events_.push_back({true, fault_of(desk, *failing)});
}

// One standing fault a slot for each port, and each less often as it ages: a thousand peers may all have a
// failing link to the same bad port.
void LinkDiagnosis::plan_retest(Desk& desk, Time now) {
  desk.next_retest = now + context_.slot;
  FailingLinks::value_type* oldest = nullptr;
  for (auto& failing : desk.failing) {
    if (failing.second.blame == Blame::local || failing.second.retest_at > now) continue;
    if (oldest == nullptr || failing.second.retest_at < oldest->second.retest_at) oldest = &failing;
  }
  if (oldest == nullptr) return;
  oldest->second.put_off_retest(context_.slot, now);
  desk.retesting = true;
  desk.errand.plan(
      {repeat_of(oldest->first, oldest->second.flow_label, context_.seat.name), context_.jitter()}, now);
}

void LinkDiagnosis::launch(Time now, uint64_t& last_id, std::vector<Task>& tasks) {
  for (auto& [port, desk] : desks_) {
    if (desk.errand.idle()) advance(desk, now);
    if (desk.errand.idle() && now >= desk.next_retest) plan_retest(desk, now);
    if (auto task = desk.errand.launch(now, last_id)) tasks.push_back(std::move(*task));
  }
}

void LinkDiagnosis::task_done(uint64_t id, const ProbeResult* result) {
  for (auto& [port, desk] : desks_) {
    if (!desk.errand.returns(id) || desk.retesting) continue;
    // An answer to a question about the peer's port comes with a pass of the light probe, not a failure.
    const auto link = desk.inquiries.front().link();
    const auto failing = desk.failing.find(link);
    if (result != nullptr && failing != desk.failing.end() &&
        result->ends[Role::responder].node == link.peer &&
        result->ends[Role::responder].health.explains(own_aspect(link).mirrored())) {
      unsettle(desk, *failing);
      failing->second.blame = Blame::peer;
      return end_inquiry(desk, link);
    }
    return desk.inquiries.front().record(result, context_);
  }
}

Time LinkDiagnosis::next_due() const {
  auto due = Time::max();
  for (const auto& [port, desk] : desks_) {
    if (!desk.errand.idle()) {
      due = std::min(due, desk.errand.due());
    } else if (!desk.inquiries.empty()) {
      due = Time::min();
    } else if (!desk.failing.empty()) {
      due = std::min(due, desk.next_retest);
    }
  }
  return due;
}

Fault LinkDiagnosis::fault_of(const Desk& desk, const FailingLinks::value_type& failing) const {
  const auto& [link, state] = failing;
  Fault fault{.port = link.port,
              .rail = desk.rail,
              .reason = state.reason,
              .direction = own_aspect(link).direction(),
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
    const auto desk = desks_.find(light.port);
    if (desk == desks_.end()) continue;
    const auto& failing = desk->second.failing;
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
      row.fault = fault_of(desk->second, *fault);
    }
  }
  return rows;
}

EnumMap<Blame, int> LinkDiagnosis::failing_links(const PortId& port) const {
  EnumMap<Blame, int> counts;
  if (const auto desk = desks_.find(port); desk != desks_.end()) {
    for (const auto& [link, failing] : desk->second.failing) {
      if (failing.settled || failing.blame != Blame::unknown) ++counts[failing.blame];
    }
  }
  return counts;
}

std::vector<Fault> LinkDiagnosis::fabric_faults(bool unsettled) const {
  constexpr size_t kMostPerPort = 16;
  std::vector<Fault> faults;
  for (const auto& [port, desk] : desks_) {
    const auto limit = faults.size() + kMostPerPort;
    for (const auto& failing : desk.failing) {
      const bool wanted = failing.second.settled || (unsettled && failing.second.blame == Blame::unknown);
      if (wanted && faults.size() < limit) faults.push_back(fault_of(desk, failing));
    }
  }
  return faults;
}

bool LinkDiagnosis::inquiring() const {
  return std::ranges::any_of(desks_, [](const auto& desk) { return !desk.second.inquiries.empty(); });
}

}  // namespace fabricprobe
