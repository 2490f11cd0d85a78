#include "exporter/session/probe_now.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kPeersTried = 16;
// The end of the last job's traffic can be seen a moment after the job has ended.
constexpr Duration kJobsTail = 1s;

Task probe_task(Station& station, const PortId& port, Role role, const std::string& peer) {
  auto task = task_with(station.node.settings().seat.name, port, role, peer);
  task.purpose = Purpose::stand_in;
  task.flow_label = flow_label_from(station.random.next());
  if (!station.node.kinds().empty()) task.transfer = station.node.kinds().front();
  return task;
}

Async<bool> probe_port(Station& station, PortId port, Role role, Time limit) {
  for (size_t rank = 0; rank < kPeersTried && Clock::now() < limit; ++rank) {
    const auto seat = station.node.settings().seat;
    if (!seat.has_peers() || rank + 1 == seat.cluster->members().size()) break;
    const auto results = co_await station.perform(probe_task(
        station, port, role, seat.cluster->members()[seat.cluster->nearness().outward(*seat.index, rank)]));
    if (!results.empty() && !results.front().skipped()) co_return true;
    if (!results.empty() && results.front().caused_by == role) break;
  }
  co_return false;
}

}  // namespace

Async<std::vector<PortId>> probe_now(Station& station, Time limit) {
  auto& node = station.node;
  const auto asked = Clock::now();
  std::vector<std::pair<PortId, Role>> open;
  for (const auto& port : node.ports()) {
    for (const auto role : values_of<Role>()) {
      if (!port.view.unusable) open.emplace_back(port.id(), role);
    }
  }
  for (bool worth_waiting = true; worth_waiting && Clock::now() < limit;) {
    worth_waiting = false;
    const auto tests = std::exchange(open, {});
    for (const auto& test : tests) {
      const auto* port = node.port(test.first);
      if (port == nullptr) continue;
      const auto obstacle = node.kinds().empty() ? std::nullopt : node.occupied(*port, Clock::now());
      const bool hopeless = port->traffic.used_since(asked + kJobsTail) ||
                            obstacle == Reason::traffic_unknown || node.paused() ||
                            !node.settings().seat.has_peers();
      bool measured = false;
      if (!obstacle) measured = co_await probe_port(station, test.first, test.second, limit);
      if (!measured) open.push_back(test);
      // The last job's other nodes may end their quiet period a little later than this one.
      worth_waiting |=
          !measured && !hopeless &&
          (obstacle || Clock::now() < asked + node.settings().probe.quiet_period + 2 * kJobsTail);
    }
    if (worth_waiting) co_await sleep_for(1s);
  }
  while (node.diagnosis().ports().inquiring() && Clock::now() < limit) co_await sleep_for(100ms);

  std::vector<PortId> unmeasured;
  for (const auto& [port, role] : open) {
    if (unmeasured.empty() || unmeasured.back() != port) unmeasured.push_back(port);
  }
  co_return unmeasured;
}

}  // namespace fabricprobe
