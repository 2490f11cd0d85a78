#include "tests/sim/exporter.hpp"

#include "exporter/peer/meeting/responder.hpp"
#include "tests/sim/connection.hpp"
#include "tests/sim/endpoints.hpp"

namespace fabricprobe::sim {
namespace {

constexpr Duration kDialPatience = 2s;
constexpr Duration kCounterInterval = 5s;

Async<> take_call(std::shared_ptr<Exporter> callee, std::shared_ptr<Conversation> caller) {
  try {
    co_await respond(*callee, *caller);
  } catch (const ChannelError&) {
    co_return;
  }
}

}  // namespace

Exporter::Exporter(Fleet& fleet, size_t index, Time since)
    : Prober(sim::loop(), fleet.dice.next()),
      fleet_(fleet),
      index_(index),
      skew_(fleet.dice.between(-fleet.model.clock_skew, fleet.model.clock_skew)) {
  boot(node, fleet.model, fleet.cluster, index, since);
  for (size_t rail = 0; rail < kRails; ++rail)
    node.sample_traffic(port_on(rail), fleet.fabric.traffic(index, rail, Clock::now()), since);
  poll_ports(true);
}

void Exporter::serve() {
  detach(loop, run_tasks());
  detach(loop, review_findings());
}

bool Exporter::ready() {
  return alive_ && !fleet_.hosts.job(index_) &&
         std::ranges::none_of(node.view(Clock::now()).ports,
                              [](const PortView& port) { return port.occupied.has_value(); });
}

Async<> Exporter::run_tasks() {
  while (alive_ && fleet_.running()) {
    start_due_tasks();
    report_alarms();
    co_await wait_for_work();
  }
}

// An idle port's counters move only in its transfers, which read them anyway.
Async<> Exporter::review_findings() {
  while (alive_ && fleet_.running()) {
    if (fleet_.hosts.job(index_)) poll_ports(true);
    node.review(Clock::now());
    report_alarms();
    co_await sleep_for(kCounterInterval);
  }
}

void Exporter::report_alarms() {
  for (auto& [raised, fault] : node.take_events()) {
    if (raised)
      (fault.warning ? fleet_.warnings : fleet_.alarms).push_back({index_, Clock::now(), std::move(fault)});
  }
}

void Exporter::poll_port(size_t rail, bool with_counters) {
  const auto now = Clock::now();
  node.sample_traffic(port_on(rail), fleet_.fabric.traffic(index_, rail, now), now);
  if (with_counters) node.sample_counters(port_on(rail), fleet_.fabric.counters(index_, rail, now), now);
}

void Exporter::poll_ports(bool with_counters) {
  for (size_t rail = 0; rail < kRails; ++rail) poll_port(rail, with_counters);
}

Async<bool> Exporter::sample(PortId port, bool with_counters) {
  poll_port(rail_of(port), with_counters);
  co_return true;
}

Async<Attempt<Trace>> Exporter::trace(PortId from, std::string peer, PortView /*to*/, uint32_t flow_label,
                                      TracePlan plan) {
  auto traced = fleet_.fabric.trace({index_, node_named(peer), rail_of(from)}, flow_label, plan);
  ++fleet_.traces;
  const bool asks_again = plan.asks_twice && std::ranges::any_of(traced.hops, &std::string::empty);
  co_await sleep_for((plan.hop > 1 ? 700ms : plan.hop == 1 ? 100ms : 20ms) + (asks_again ? 1400ms : 0ms));
  co_return traced;
}

std::unique_ptr<EndpointSet> Exporter::endpoints(Role role) { return model_endpoints(fleet_, index_, role); }

Async<Attempt<Call>> Exporter::dial(Hello greeting) {
  const auto callee = fleet_.exporter(node_named(greeting.to));
  Attempt<Call> reached = std::unexpected(Problem{Reason::peer_away});
  if (callee) reached = co_await callee->answer(shared_from_this(), std::move(greeting));
  if (!reached) co_await sleep_for(kDialPatience);
  co_return reached;
}

Async<Attempt<Call>> Exporter::answer(std::shared_ptr<Exporter> caller, Hello greeting) {
  auto [near, far] = connect(fleet_.dice, std::move(caller), shared_from_this());
  detach(loop, take_call(shared_from_this(), std::move(far)));
  Call reached{.channel = std::move(near)};
  try {
    co_await reached.channel->send(std::move(greeting));
    reached.hello = co_await reached.channel->expect<Hello>(kDialPatience);
  } catch (const ChannelError& failed) {
    co_return std::unexpected(failed.problem);
  }
  co_return reached;
}

}  // namespace fabricprobe::sim
