#include "exporter/peer/session/probe_now.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kPeersTried = 16;
// The end of the last job's traffic can be seen a moment after the job has ended.
constexpr Duration kJobsTail = 1s;

// More than any fault needs to clear.
constexpr int kMostPassesAsked = 80;

struct PortTest {
  PortId port;
  Role role = Role::initiator;
  std::optional<TransferKind> transfer;
  bool of_a_fault = false;
  bool counts_loss = false;
};

Task probe_task(VerbsProber& prober, const PortTest& test, const std::string& peer) {
  const auto& self = prober.node.settings().membership.name;
  auto task = task_with(self, test.port, test.role, peer);
  task.purpose = test.counts_loss ? Purpose::loss_count : Purpose::stand_in;
  task.flow_label = flow_label_from(prober.random.next());
  task.transfer = test.transfer;
  if (test.of_a_fault || prober.node.paused()) task.requester = self;
  return task;
}

// Whether it passed; nothing without a verdict.
Async<std::optional<bool>> probe_port(VerbsProber& prober, PortTest test, Time limit) {
  for (size_t rank = 0; rank < kPeersTried && Clock::now() < limit; ++rank) {
    const auto membership = prober.node.settings().membership;
    if (!membership.has_peers() || rank + 1 == membership.cluster->members().size()) break;
    const auto results = co_await prober.perform(probe_task(
        prober, test,
        membership.cluster->members()[membership.cluster->nearness().outward(*membership.index, rank)]));
    if (results.empty()) continue;
    const auto& result = results.front();
    const auto lost_none = [](const ProbeEnd& end) { return !end.counted || end.counted->lost == 0; };
    if (!std::ranges::all_of(result.ends.items, lost_none)) co_return false;
    // The port's own recount may be under way.
    if (test.counts_loss && result.has(Reason::budget)) {
      co_await sleep_for(1s);
      continue;
    }
    // A peer whose own port is at fault can tell nothing of this one.
    const auto peer = other(test.role);
    if (result.passed() || (result.failed() && !result.ends[peer].health.explains(result.ability(peer))))
      co_return result.passed();
    if (result.caused_by == test.role && !result.has(Reason::lease)) break;
  }
  co_return std::nullopt;
}

Async<> retest_faults(VerbsProber& prober, Time limit) {
  const auto standing = [&diagnosis = prober.node.diagnosis()] {
    auto faults = diagnosis.loss().findings();
    std::ranges::move(diagnosis.ports().faults(), std::back_inserter(faults));
    return faults;
  };
  const auto faults = standing();
  for (const auto& fault : faults) {
    const auto stands = [&] {
      return std::ranges::any_of(standing(), [&](const Fault& f) {
        return f.port == fault.port && f.direction == fault.direction && f.transfer == fault.transfer;
      });
    };
    PortTest test{fault.port, role_that_shows(fault), fault.transfer, true, fault.reason == Reason::lossy};
    const auto& ports = prober.node.view(Clock::now()).ports;
    if (const auto idle = std::ranges::find_if(ports, can_transfer); fault.of_host() && idle != ports.end())
      test.port = idle->id;
    // Under load a host stalls now and then, so one failure does not end it.
    int failures = 0;
    for (int tries = 0; tries < kMostPassesAsked && failures < 2 && stands(); ++tries) {
      const auto passed = co_await probe_port(prober, test, limit);
      failures += passed == true ? 0 : 1;
    }
  }
}

Async<std::vector<PortId>> probe_every_port(VerbsProber& prober, Time limit) {
  auto& node = prober.node;
  const auto asked = Clock::now();
  std::vector<PortTest> open;
  for (const auto& port : node.ports()) {
    const bool faulty = std::ranges::contains(node.faults(), port.id(), &Fault::port);
    for (const auto role : values_of<Role>()) {
      if (!port.view.unusable)
        open.push_back({port.id(), role,
                        node.kinds().empty() ? std::nullopt : std::optional(node.kinds().front()), faulty});
    }
  }
  std::map<PortId, size_t> passes;
  for (bool worth_waiting = true; worth_waiting && Clock::now() < limit;) {
    worth_waiting = false;
    const auto tests = std::exchange(open, {});
    for (const auto& test : tests) {
      const auto* port = node.port(test.port);
      if (port == nullptr) continue;
      const auto obstacle = node.kinds().empty() ? std::nullopt : node.occupied(*port, Clock::now());
      const bool hopeless = port->traffic->used_since(asked + kJobsTail) ||
                            port->report.port.hidden_functions != HiddenFunctions::none ||
                            obstacle == Reason::traffic_unknown || !node.settings().membership.has_peers();
      std::optional<bool> passed;
      if (!obstacle) passed = co_await probe_port(prober, test, limit);
      if (!passed) open.push_back(test);
      if (passed == true && ++passes[test.port] == kNames<Role>.size())
        node.accept_repair(test.port, Clock::now());
      // The last job's other nodes may end their quiet period a little later than this one.
      worth_waiting |=
          !passed && !hopeless &&
          (obstacle || Clock::now() < asked + node.settings().probe.quiet_period + 2 * kJobsTail);
    }
    if (worth_waiting) co_await sleep_for(1s);
  }
  std::vector<PortId> unmeasured;
  for (const auto& test : open) {
    if (unmeasured.empty() || unmeasured.back() != test.port) unmeasured.push_back(test.port);
  }
  co_return unmeasured;
}

}  // namespace

Async<std::vector<PortId>> probe_now(VerbsProber& prober, Time limit) {
  auto& node = prober.node;
  node.request_begins();
  co_await prober.hardware.refresh();
  auto unmeasured = co_await probe_every_port(prober, limit);
  co_await retest_faults(prober, limit);
  prober.activity.raise();
  while (node.diagnosis().ports().inquiring() && Clock::now() < limit) co_await sleep_for(100ms);
  node.request_ends();
  if (node.paused()) co_await prober.hardware.refresh();
  co_return unmeasured;
}

}  // namespace fabricprobe
