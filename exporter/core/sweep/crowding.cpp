#include "exporter/core/sweep/crowding.hpp"

#include <fmt/ranges.h>

#include <ranges>

namespace fabricprobe {
namespace {

// One pair cannot tell which of its two hosts fell short.
constexpr int kPartnersToTellHosts = 2;

bool stands_under_load(const ProbeResult& result) {
  return !result.skipped() && !result.has(Reason::slow) && !result.has(Reason::timeout);
}

}  // namespace

Crowding::Crowding(CheckResults& findings, std::span<const Participant> participants)
    : findings_(findings), participants_(participants) {
  for (const auto& participant : participants)
    hosts_.push_back({.rails_at_once = static_cast<uint32_t>(participant.ports.size())});
}

SweepStep Crowding::crowd(std::span<const SweepStep> round, TransferKind kind) const {
  SweepStep crowded{.crowded = true};
  for (const auto& step : round) {
    for (const auto& meeting : step.meetings) {
      const auto rails =
          std::min(hosts_[meeting.initiator].rails_at_once, hosts_[meeting.responder].rails_at_once);
      if (!step.together && meeting.transfer == kind && meeting.initiator != meeting.responder && rails > 0)
        crowded.meetings.emplace_back(meeting).rails_at_once = rails;
    }
  }
  return crowded;
}

void Crowding::sift(const SweepStep& step, std::span<std::vector<ProbeResult>> results) {
  for (auto [meeting, list] : std::views::zip(step.meetings, results)) {
    const auto& ports = participants_[meeting.initiator].view.ports;
    for (const auto& link : meeting.links) {
      const auto result = std::ranges::find(
          list, ports[link.port].id, [](const ProbeResult& r) { return r.ends[Role::initiator].port; });
      if (result == list.end()) continue;
      if (stands_under_load(*result)) measured_.insert(link.index);
      if (!step.crowded) continue;
      // Congestion is the fabric's affair, and no reason to warn of the hosts.
      const auto outcome = is_measured(link)                        ? Outcome::stands
                           : result->failed() && !result->congested ? Outcome::fell_short
                                                                    : Outcome::other;
      tries_[link.index] = {
          outcome, meeting.rails_at_once >= meeting.links.size(), {meeting.initiator, meeting.responder}};
    }
    std::erase_if(list, [](const ProbeResult& result) { return !stands_under_load(result); });
  }
}

void Crowding::end_round() {
  measured_.clear();
  std::map<size_t, Tally> round;
  for (const auto& [index, attempt] : std::exchange(tries_, {})) {
    const auto& link = findings_.links[index];
    if (!link.passed()) continue;
    for (const auto [participant, port] :
         std::views::zip(attempt.participants, std::array{link.port, link.peer_port})) {
      ++round[participant].tries;
      round[participant].only_alone += attempt.outcome != Outcome::stands;
      if (!attempt.all_rails || attempt.outcome == Outcome::other) continue;
      auto& partners = hosts_[participant].partners;
      if (partners.size() < kPartnersToTellHosts)
        partners.insert(attempt.participants[attempt.participants[0] == participant]);
      auto& tally = hosts_[participant].ports[port];
      ++tally.tries;
      tally.only_alone += attempt.outcome == Outcome::fell_short;
    }
  }
  for (const auto& [participant, tally] : round) {
    auto& host = hosts_[participant];
    // With fewer, repeating them alone takes less time than fewer rails at once would.
    host.bad_rounds = 2 * tally.only_alone > tally.tries ? host.bad_rounds + 1 : 0;
    if (host.bad_rounds >= kPartnersToTellHosts) host.rails_at_once /= 2;
  }
}

void Crowding::conclude() {
  for (const auto& [host, participant] : std::views::zip(hosts_, participants_)) {
    std::vector<std::string> names;
    for (const auto& [port, tally] : host.ports) {
      if (4 * tally.only_alone >= 3 * tally.tries)
        names.push_back(to_string(participant.view.ports[port].id));
    }
    if (names.empty() || host.partners.size() < kPartnersToTellHosts) continue;
    Fault warning{
        .warning = true, .reason = Reason::slow_together, .blame = Blame::local, .since = Clock::now()};
    warning.evidence.detail = fmt::format(
        "passing alone, but not with all rails and both directions at once: {}", fmt::join(names, ", "));
    findings_.warnings.push_back({participant.host, std::move(warning)});
  }
}

}  // namespace fabricprobe
