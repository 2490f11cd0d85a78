#include "exporter/check/sweeper/participants.hpp"

#include "exporter/config/hosts/host_name.hpp"

namespace fabricprobe {
namespace {

// As many as an ssh agent or a Slurm controller takes in its stride.
constexpr size_t kStartsAtOnce = 64;
constexpr Duration kStartPatience = 2min;
constexpr Duration kPingPatience = 10s;
constexpr Duration kLongestFirstWatch = 12s;

// Of a port or of a greeting.
bool lists_address(const auto& owner, const std::string& address) {
  return std::ranges::contains(owner.addresses, address);
}

bool is_port_address(const NodeView& node, const std::string& address) {
  return std::ranges::any_of(node.ports, [&](const PortView& port) { return lists_address(port, address); });
}

// Whether `host`, which answered with `hello`, is the one that answered with `first`. Clones of one image
// share a host name, but not their addresses.
bool is_same_machine(const Hello& first, const std::string& host, const Hello& hello) {
  if (!standard_address(host)) return hello.addresses == first.addresses;
  return lists_address(first, host) || is_port_address(first.node, host) ||
         (!first.addresses.empty() && hello.addresses == first.addresses);
}

}  // namespace

Async<std::vector<Participant>> Participants::gather(std::vector<Candidate> candidates, Selector devices) {
  candidates_ = std::move(candidates);
  std::vector<Participant> participants;
  std::vector<Future<Result<Measured>>> greetings;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    while (greetings.size() < std::min(i + kStartsAtOnce, candidates_.size())) {
      greetings.push_back(start(loop_, candidates_[greetings.size()].remote->ask({}, kStartPatience)));
    }
    auto answer = co_await greetings[i].get();
    if (*answer) {
      enlist(candidates_[i], std::move(**answer), devices, participants);
    } else {
      findings_.hosts.push_back({.name = candidates_[i].host, .unreachable = answer->error()});
    }
  }
  for (auto& participant : participants) {
    if (!participant.ports.empty()) continue;
    auto& host = findings_.hosts[participant.host];
    host.none_chosen = !participant.view.ports.empty();
    if (!host.none_chosen) host.unreachable = "it has no RDMA ports";
  }
  co_return participants;
}

void Participants::enlist(const Candidate& candidate, Measured greeting, const Selector& devices,
                          std::vector<Participant>& participants) {
  auto& hello = greeting.node;
  const auto [entry, is_new] = by_label_.try_emplace(hello.node.label, participants.size());
  if (is_new) {
    const auto host = static_cast<uint32_t>(findings_.hosts.size());
    auto& listed = findings_.hosts.emplace_back(CheckResults::Host{.name = hello.node.label});
    for (const auto& port : hello.node.ports) {
      const auto facts = std::ranges::find(greeting.hardware, port.id, &PortFacts::id);
      listed.ports.push_back({port.id, port.rail, port.numa_node, port.neighbor,
                              facts == greeting.hardware.end() ? PortFacts() : *facts});
    }
    const auto findings = undated(greeting.findings, Now());
    participants.push_back({.host = host,
                            .view = hello.node,
                            .findings = findings,
                            .known_good = candidate.known_good,
                            .by_address = true});
    contacts_.push_back({host, &candidate, std::move(hello), findings});
  } else {
    candidate.remote->dismiss();
    if (const auto& first = contacts_[entry->second]; !is_same_machine(first.hello, candidate.host, hello)) {
      findings_.hosts.push_back(
          {.name = candidate.host,
           .unreachable = fmt::format("same host name as {} ({})", first.candidate->host, entry->first)});
      return;
    }
  }
  auto& participant = participants[entry->second];
  const auto& ports = participant.view.ports;
  const bool by_address = candidate.selects_port && is_port_address(participant.view, candidate.host);
  participant.by_address &= by_address;
  for (size_t i = 0; i < ports.size(); ++i) {
    const bool chosen = devices.matches(ports[i].id.device, ports[i].id.number) &&
                        (!by_address || lists_address(ports[i], candidate.host));
    if (chosen && !std::ranges::contains(participant.ports, i)) participant.ports.push_back(i);
  }
}

Async<std::vector<std::vector<ProbeResult>>> Participants::measure(size_t participant,
                                                                   std::vector<Order> orders,
                                                                   Duration patience) {
  auto& contact = contacts_[participant];
  const Future<bool> done(loop_);
  if (const auto ahead = std::exchange(contact.last_turn, done)) co_await ahead->get();

  Measure request;
  std::vector<size_t> asked;
  for (size_t i = 0; i < orders.size(); ++i) {
    if (!present(orders[i].responder)) continue;
    const auto& peer = contacts_[orders[i].responder].hello;
    asked.push_back(i);
    request.tasks.push_back(std::move(orders[i].task));
    request.contacts.push_back(
        {.node = {.name = peer.node.name}, .addresses = peer.addresses, .control_port = peer.control_port});
  }
  std::vector<std::vector<ProbeResult>> results(orders.size());
  if (present(participant)) {
    auto answer = co_await contact.candidate->remote->ask(std::move(request), patience);
    if (answer && answer->results.size() == asked.size()) {
      for (size_t i = 0; i < asked.size(); ++i) results[asked[i]] = std::move(answer->results[i]);
      contact.hello = std::move(answer->node);
      if (asked.empty()) contact.findings = undated(answer->findings, Now());
    } else {
      findings_.hosts[contact.host].unreachable =
          "it dropped out: " + (answer ? "a wrong answer" : answer.error());
    }
  }
  done.set(true);
  co_return results;
}

Async<> Participants::ask_for_findings() {
  std::vector<Async<std::vector<std::vector<ProbeResult>>>> questions;
  questions.reserve(contacts_.size());
  for (size_t i = 0; i < contacts_.size(); ++i) questions.push_back(measure(i, {}, kPingPatience));
  co_await all_of(loop_, std::move(questions));
}

Async<> Participants::await_first_watch() {
  const auto limit = Clock::now() + kLongestFirstWatch;
  const std::vector<Order> nothing;
  for (size_t i = 0; i < contacts_.size(); ++i) {
    const auto starting = [&] {
      return std::ranges::find(view(i).ports, Reason::starting, &PortView::occupied) != view(i).ports.end();
    };
    for (bool fresh = false; present(i) && starting() && Clock::now() < limit; fresh = true) {
      if (fresh) co_await sleep_for(100ms);
      co_await measure(i, nothing, kPingPatience);
    }
  }
}

// The quickest of a few round trips bounds the error best.
Async<> Participants::compare_clock(size_t participant) {
  auto quickest = Duration::max();
  const std::vector<Order> nothing;
  for (int i = 0; i < 4; ++i) {
    const auto sent = std::chrono::system_clock::now();
    co_await measure(participant, nothing, kPingPatience);
    const auto took = std::chrono::system_clock::now() - sent;
    if (took >= quickest) continue;
    quickest = took;
    contacts_[participant].clock_offset = contacts_[participant].hello.time - (sent + took / 2);
  }
}

// One host after the other, since answers that queue up here would spoil the round trips.
Async<> Participants::compare_clocks() {
  for (size_t i = 0; i < contacts_.size(); ++i) co_await compare_clock(i);
}

void Participants::dismiss() {
  for (const auto& candidate : candidates_) candidate.remote->dismiss();
  const auto limit = Clock::now() + 5s;
  for (const auto& candidate : candidates_) candidate.remote->await_end(limit);
}

}  // namespace fabricprobe
