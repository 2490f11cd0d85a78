#include "exporter/peer/session/verbs_prober.hpp"

#include <spdlog/spdlog.h>

#include "exporter/peer/meeting/responder.hpp"
#include "exporter/peer/session/verbs_endpoints.hpp"

namespace fabricprobe {

VerbsProber::VerbsProber(asio::io_context& event_loop, const std::filesystem::path& sysfs_root)
    : Prober(event_loop, fresh_seed()),
      workers(loop),
      hardware(loop, workers, node, sysfs_root),
      dialer_(loop, workers),
      listener_(loop, [this](Channel& channel) { return respond(*this, channel); }) {}

Result<void> VerbsProber::configure(const Setup& setup, std::optional<uint16_t> port) {
  // Without a cluster key only this node's own loopback probes call, with a key that nobody else has.
  const bool alone = setup.keys.empty();
  const auto address =
      alone ? ListenAddress{"127.0.0.1", 0} : ListenAddress{"", port.value_or(setup.config.control_port)};
  if (address != listening_) {
    const auto bound = listener_.listen(address);
    if (!bound) return pass_on(bound);
    listening_ = address;
    control_port_ = *bound;
  }
  const auto keys = alone ? std::vector{own_key_} : setup.keys;
  listener_.set_keys(keys);
  dialer_.configure({control_port_, keys, setup.config.control_interfaces});

  const auto& members = setup.membership.cluster->members();
  const auto gone = [&](const std::string& peer) { return !members.find(peer); };
  dialer_.keep_only(members);
  clock_offsets.forget_if(gone);
  list_differences = {};
  neighbors_file_ = setup.config.neighbors_file;
  leaves_file_ = leaves_to_read_file(setup.config.state_dir);
  node.configure(setup.node_settings(), Clock::now());
  hardware.rescan_soon();
  if (!hardware.last_scan()) dialer_.set_interfaces(list_interfaces());
  activity.raise();
  return {};
}

Async<> VerbsProber::watch_neighbors() {
  for (bool has_asked = false;;) {
    const auto leaves = node.leaves_to_read();
    const bool asks = std::exchange(has_asked, !leaves.empty()) || !leaves.empty();
    const auto pending = workers.run([file = neighbors_file_, request = leaves_file_, leaves, asks] {
      // A state_dir that cannot be written has a warning of its own.
      if (asks) std::ignore = write_leaves_to_read(request, leaves);
      return read_neighbors(file, std::chrono::system_clock::now());
    });
    const auto neighbors = co_await pending.get();
    node.update_neighbors(neighbors->value_or(Neighbors()), Clock::now());
    co_await sleep_for(2 * node.settings().slot);
  }
}

Async<Attempt<Trace>> VerbsProber::trace(PortId from, std::string /*peer*/, PortView to, uint32_t flow_label,
                                         TracePlan plan) {
  const auto* port = node.port(from);
  auto order = port != nullptr ? port->trace_order(to) : problem(Reason::not_active, "the port has gone");
  if (!order) co_return pass_on(order);
  order->flow_label = flow_label;
  order->plan = std::move(plan);
  const auto pending = workers.run([order] { return trace_route(*order); });
  auto traced = co_await pending.get();
  co_return std::move(*traced);
}

void VerbsProber::watch(std::function<void()> after_scan) {
  detach(loop, watch_neighbors());
  detach(loop, hardware.watch([this, after_scan = std::move(after_scan)] {
    if (const auto& interfaces = hardware.inventory().interfaces; !interfaces.empty())
      dialer_.set_interfaces(interfaces);
    after_scan();
  }));
}

std::unique_ptr<EndpointSet> VerbsProber::endpoints(Role role) {
  return std::make_unique<VerbsEndpoints>(*this, role);
}

Hello VerbsProber::greeting(const std::string& to) {
  auto hello = Prober::greeting(to);
  hello.addresses = dialer_.own_addresses();
  hello.control_port = control_port_;
  return hello;
}

void VerbsProber::greeted_by(const Hello& hello) {
  const auto& members = node.settings().membership.cluster->members();
  Prober::greeted_by(hello);
  if (!members.find(hello.node.name)) return;
  dialer_.learn(hello);
  list_differences.add(hello.node.name, hello.members_digest != members.digest());
}

Async<Attempt<Call>> VerbsProber::dial(Hello greeting) {
  const auto peer = greeting.to;
  const bool to_self = peer == node.settings().membership.name;
  auto dialing =
      to_self ? dialer_.dial_host("127.0.0.1", std::move(greeting)) : dialer_.dial(std::move(greeting));
  auto call = co_await std::move(dialing);
  if (call && !to_self) clock_offsets.add(peer, call->clock_offset);
  if (!call && Clock::now() >= next_complaint_) {
    // In a large cluster some peer is always away.
    next_complaint_ = Clock::now() + 1min;
    spdlog::warn("cannot reach the exporter on {}: {}", peer, call.error().detail);
  }
  co_return call;
}

}  // namespace fabricprobe
