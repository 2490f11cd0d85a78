#include "exporter/peer/session/prober.hpp"

#include <spdlog/spdlog.h>

#include "exporter/peer/session/initiator.hpp"
#include "exporter/peer/session/responder.hpp"

namespace fabricprobe {
Prober::Prober(asio::io_context& event_loop, const std::filesystem::path& sysfs_root)
    : loop(event_loop),
      workers(loop),
      node(fresh_seed()),
      hardware(loop, workers, node, sysfs_root),
      random(fresh_seed()),
      activity(loop),
      dialer_(loop, workers),
      listener_(loop, [this](Channel& channel) { return respond(*this, channel); }) {}

Result<void> Prober::configure(const Setup& setup, std::optional<uint16_t> port) {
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
  node.configure(setup.node_settings(), Clock::now());
  hardware.rescan_soon();
  if (!hardware.last_scan()) dialer_.set_interfaces(list_interfaces());
  activity.raise();
  return {};
}

void Prober::watch(std::function<void()> after_scan) {
  detach(loop, hardware.watch([this, after_scan = std::move(after_scan)] {
    if (const auto& interfaces = hardware.inventory().interfaces; !interfaces.empty())
      dialer_.set_interfaces(interfaces);
    after_scan();
  }));
}

std::vector<DatedFault> Prober::findings() {
  node.review(Clock::now());
  auto findings = node.findings();
  findings.resize(std::min(findings.size(), kMaxFindings));
  return dated(findings, Now());
}

Hello Prober::greeting(const std::string& to) {
  return {to,
          node.view(Clock::now()),
          std::chrono::system_clock::now(),
          node.settings().membership.cluster->members().digest(),
          dialer_.own_addresses(),
          control_port_};
}

void Prober::greeted_by(const Hello& hello) {
  const auto& members = node.settings().membership.cluster->members();
  node.met(hello.node, Clock::now());
  if (!members.find(hello.node.name)) return;
  dialer_.learn(hello);
  list_differences.add(hello.node.name, hello.members_digest != members.digest());
}

Async<Attempt<Call>> Prober::call(std::string peer) {
  const bool to_self = peer == node.settings().membership.name;
  auto dialing = to_self ? dialer_.dial_host("127.0.0.1", greeting(peer)) : dialer_.dial(greeting(peer));
  auto call = co_await std::move(dialing);
  if (call) {
    greeted_by(call->hello);
    if (!to_self) clock_offsets.add(peer, call->clock_offset);
    co_return call;
  }
  if (!to_self) node.missed(peer, call.error());
  if (Clock::now() >= next_complaint_) {
    // In a large cluster some peer is always away.
    next_complaint_ = Clock::now() + 1min;
    spdlog::warn("cannot reach the exporter on {}: {}", peer, call.error().detail);
  }
  co_return call;
}

void Prober::observe(const ProbeResult& result, Role role) {
  node.observe(result, role, Clock::now());
  activity.raise();
  if (role != Role::initiator || !spdlog::should_log(spdlog::level::debug)) return;
  const auto& [mine, theirs] = result.ends.items;
  spdlog::debug(
      "{} {} {} to {} {} label {}: {} {} {}", name_of(result.purpose),
      result.transfer ? name_of(result.transfer->operation) : "light", to_string(mine.port), theirs.node,
      to_string(theirs.port), result.flow_label, result.problem ? name_of(result.problem->reason) : "pass",
      result.bandwidth ? to_string(*result.bandwidth) : "", result.problem ? result.problem->detail : "");
}

Async<std::vector<ProbeResult>> Prober::perform(Task task) {
  if (task.initiator == node.settings().membership.name) return initiate(*this, std::move(task));
  return delegate(std::move(task));
}

Async<Measured> Prober::measure(Measure request) {
  const auto& membership = node.settings().membership;
  std::vector<Future<std::vector<ProbeResult>>> running;
  for (auto& task : request.tasks) {
    const auto contact =
        std::ranges::find(request.contacts, task.responder, [](const Hello& h) { return h.node.name; });
    if (contact != request.contacts.end()) dialer_.learn(*contact);
    if (task.purpose == Purpose::check) node.hold_schedule(Clock::now());
    task.initiator = membership.name;
    // A check may take in hosts that are not members yet.
    if (contact != request.contacts.end() || membership.cluster->members().find(task.responder)) {
      running.push_back(start(loop, initiate(*this, std::move(task))));
    } else {
      running.emplace_back(loop).set({});
    }
  }
  Measured answer;
  for (const auto& future : running) {
    auto results = co_await future.get();
    answer.results.push_back(std::move(*results));
  }
  if (request.tasks.empty()) answer.findings = findings();
  answer.node = greeting({});
  co_return answer;
}

Async<std::vector<ProbeResult>> Prober::delegate(Task task) {
  std::vector<ProbeResult> results;
  const auto reached = co_await call(task.initiator);
  if (!reached) co_return results;
  try {
    Measure measure;
    measure.tasks.push_back(std::move(task));
    const Message request = std::move(measure);
    co_await reached->channel->send(request);
    auto answer = co_await reached->channel->expect<Measured>(kTaskPatience);
    if (!answer.results.empty()) results = std::move(answer.results.front());
  } catch (const ChannelError& failed) {
    spdlog::debug("{} did not measure as asked: {}", reached->hello.node.name, failed.what());
  }
  co_return results;
}

}  // namespace fabricprobe
