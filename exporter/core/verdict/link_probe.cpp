#include "exporter/core/verdict/link_probe.hpp"

#include <cmath>

#include "exporter/core/verdict/expected_rate.hpp"
#include "exporter/core/verdict/pairing.hpp"
#include "probe/base/random.hpp"

namespace fabricprobe {
namespace {

// Enough that a hash is unlikely to leave a member of a bond without one.
constexpr size_t kQueuePairsPerBondMember = 8;

// On some NICs one QP reaches only 60% of the line. All take the same flow label, and so one path.
size_t queue_pairs_for(Rate line_rate) {
  if (line_rate > Rate::gigabits(400)) return 8;
  return line_rate >= Rate::gigabits(100) ? 4 : 1;
}

// A receiver that takes less than this share of what the sender gives makes the fabric pause other traffic.
constexpr double kSlowerReceiver = 0.8;

// So that many tries fit in the budget.
constexpr Duration kRouteCheckTime = 1ms;
constexpr Duration kCableCheckTime = 500us;
// On a slow link, enough packets for a loss of 2% to show.
constexpr uint64_t kLeastCableCheckBytes = 640 * kKiB;

ProbeEnd end_at(const std::string& node, const PortView& port) {
  return {node, port.id, port.health, kind_of(port), port.passes_lately, {}, port.gateway};
}

// The task's own label comes first.
std::vector<uint32_t> labels_from(uint32_t first, size_t count) {
  std::vector<uint32_t> labels{first};
  while (labels.size() < count) labels.push_back(flow_label_from(mix(first + (labels.size() << 16))));
  return labels;
}

ProbeResult blank_result(const Task& task, const PortView& port) {
  ProbeResult result{
      .purpose = task.purpose, .rail = port.rail, .transfer = task.transfer, .flow_label = task.flow_label};
  result.ends[Role::initiator] = end_at(task.initiator, port);
  result.ends[Role::responder].node = task.responder;
  return result;
}

Capacity tuned(Capacity capacity, const Tuning& tuning) {
  if (tuning.line_rate) {
    capacity.data_rate = *tuning.line_rate * (capacity.data_rate / capacity.line_rate);
    capacity.line_rate = *tuning.line_rate;
  }
  if (capacity.pcie) capacity.pcie = *capacity.pcie * (1.0 / tuning.ports_on_slot);
  return capacity;
}

bool asked_for(const Task& task, const PortView& port) {
  return task.ports.empty() || std::ranges::contains(task.ports, port.id);
}

}  // namespace

LinkProbe::LinkProbe(const Task& task, const MeetingRules& rules, const NodeView& initiator,
                     const PortView& port, const NodeView& responder, const PortView* peer_port)
    : result_(blank_result(task, port)) {
  if (peer_port != nullptr) result_.ends[Role::responder] = end_at(task.responder, *peer_port);

  if (initiator.paused && task.requester != task.initiator) {
    stop({Reason::paused}, Role::initiator);
  } else if (responder.paused && task.requester != task.responder) {
    stop({Reason::paused}, Role::responder);
  } else if (port.unusable && (peer_port != nullptr || !is_probe_failure(port.unusable->reason))) {
    stop(*port.unusable, Role::initiator);
  } else if (peer_port == nullptr || (cabled_apart(port, *peer_port) && !task.responder_port)) {
    stop({Reason::rail_unmatched, "no port of the peer is on this rail"}, Role::responder);
  } else if (peer_port->unusable) {
    stop(*peer_port->unusable, Role::responder);
  } else {
    prepare(task, rules, {{&port, peer_port}});
  }
}

void LinkProbe::prepare(const Task& task, const MeetingRules& rules,
                        const EnumMap<Role, const PortView*>& ports) {
  const auto& [mine, theirs] = ports.items;
  spec_.path = rules.path_for(mine->id);
  const auto partition = choose_partition(*mine, *theirs, spec_.path.pkey);
  if (!partition) return stop(partition.error(), Role::responder);
  spec_.path.pkey = *partition;
  spec_.path.flow_labels =
      task.single_route ? std::vector(2, task.flow_label) : labels_from(task.flow_label, 2);
  spec_.asks_if_heard = task.single_route;
  const auto tuning = task.tuning.value_or(Tuning());
  spec_.connection = tuning.connection.value_or(rules.connection);
  // rdma_cm chooses the flow label itself.
  result_.routed = spec_.connection == Connection::direct && is_routed(*mine, *theirs);
  if (task.trace && !result_.routed) return stop({Reason::unsupported, "no router lies between the ports"});
  spec_.numa_node = tuning.numa_node;
  latency_limit_ = tuning.latency_limit;
  jobs_excuse_ = !tuning.force;
  // An operator who checks two ports that have reached nothing yet takes them to be connected.
  const bool taken_as_connected =
      task.initiator == task.responder ||
      (task.purpose == Purpose::check && (mine->reached.empty() || theirs->reached.empty()));
  never_reached_ = !taken_as_connected && !has_reached(*mine, *theirs) && !has_reached(*theirs, *mine);
  result_.steady_jobs = mine->steady_job_ago || theirs->steady_job_ago;
  if (task.purpose == Purpose::loss_count) {
    if (!mine->capacity || !theirs->capacity)
      return stop({Reason::rate_unknown}, mine->capacity ? Role::responder : Role::initiator);
    spec_.path.flow_labels.resize(1);
    spec_.count = plan_count(
        std::min(mine->capacity->line_rate, theirs->capacity->line_rate),
        std::min(mine->mtu.value_or(mine->capacity->mtu), theirs->mtu.value_or(theirs->capacity->mtu)));
    return;
  }
  if (!task.transfer) return;

  for (const auto role : {Role::responder, Role::initiator}) {
    const bool beside_job = task.purpose == Purpose::spot_check && ports[role]->occupied == Reason::busy;
    if (ports[role]->occupied && !tuning.force && !beside_job) obstacle_ = {{*ports[role]->occupied}, role};
    if (!ports[role]->capacity) obstacle_ = {{Reason::rate_unknown}, role};
    if (task.transfer->memory == Memory::cuda && ports[role]->gpu_obstacle)
      obstacle_ = {*ports[role]->gpu_obstacle, role};
  }
  if (!obstacle_) return plan(task, rules, ports);
  // The others have no use for the light probe alone.
  if (task.single_route || (task.purpose != Purpose::scheduled && task.purpose != Purpose::check))
    stop(obstacle_->first, obstacle_->second);
}

void LinkProbe::plan(const Task& task, const MeetingRules& rules,
                     const EnumMap<Role, const PortView*>& ports) {
  const auto& [mine, theirs] = ports.items;
  const auto tuning = task.tuning.value_or(Tuning());
  // A bond needs flows on every member. Anything else gets one flow: spread over several paths, each would
  // need only part of the rate, and a slow one would pass.
  const size_t members = std::max(mine->bond_members, theirs->bond_members);
  transfer_flows_ = members > 1 ? std::min(members * kQueuePairsPerBondMember, kMaxQueuePairs) : 1;
  const auto a = tuned(*mine->capacity, tuning);
  const auto b = tuned(*theirs->capacity, tuning);
  auto payload_rate = expected_rate(a, b);
  for (const auto* port : ports.items) {
    if (task.transfer->memory == Memory::cuda)
      payload_rate = std::min(payload_rate, port->gpu_slot_rate.value_or(payload_rate));
  }
  const auto chosen_queue_pairs = tuning.queue_pairs ? tuning.queue_pairs : rules.queue_pairs;
  transfer_queue_pairs_ = chosen_queue_pairs.value_or(
      std::max(transfer_flows_, queue_pairs_for(std::min(a.line_rate, b.line_rate))));
  if (!chosen_queue_pairs && transfer_flows_ == 1) pace(task, ports);
  // ECE may spray a flow over all paths, and takes one more exchange.
  transfer_ece_ =
      rules.ece && !is_burst(task.purpose) && !tuning.bursts && !tuning.steered && !task.single_route;
  result_.expected = tuning.against_line_rate ? std::min(a.line_rate, b.line_rate) : payload_rate;
  result_.pcie_bound = !tuning.against_line_rate && is_pcie_bound(a, b);
  result_.pass_ratio = tuning.pass_ratio.value_or(rules.pass_ratio);
  TransferWishes wishes{tuning.duration.value_or(rules.duration), tuning.message_bytes, tuning.messages,
                        tuning.timeout};
  if (task.single_route)
    wishes = {.duration = kCableCheckTime, .burst = true, .least_bytes = kLeastCableCheckBytes};
  if (task.purpose == Purpose::route_check) wishes = {.duration = kRouteCheckTime, .burst = true};
  if (task.purpose == Purpose::spot_check || tuning.bursts) {
    wishes = {.duration = kSpotCheckTime, .burst = true};
    result_.pass_ratio = std::min(result_.pass_ratio, kSpotPassRatio);
  }
  pass_mark_ = *result_.expected * result_.pass_ratio;
  plan_ = plan_transfer(payload_rate, transfer_queue_pairs_, wishes);
  plan_->operation = task.transfer->operation;
  plan_->memory = task.transfer->memory;
  // A retest stays under one switch, where jobs share no link with it. And a slow port causes congestion
  // signals itself, so in a busy fleet it could otherwise never be named.
  congestion_excuses_ =
      rules.fleet_is_busy && task.purpose != Purpose::retest && is_full_probe(task.purpose) && !task.tuning;
  if (is_burst(task.purpose)) begin_transfer();
}

// Holds the sender to what a slower receiver can take. A NIC may hold it lower than asked, so a transfer that
// could confirm a fault goes unpaced.
void LinkProbe::pace(const Task& task, const EnumMap<Role, const PortView*>& ports) {
  const auto sender = initiator_direction(task.transfer->operation) == Direction::transmit ? Role::initiator
                                                                                           : Role::responder;
  const auto& gives = ports[sender]->capacity->actual;
  const auto& takes = ports[other(sender)]->capacity->actual;
  const bool confirms = task.purpose != Purpose::scheduled && task.purpose != Purpose::stand_in &&
                        !ports[other(sender)]->condition;
  if (confirms || !gives || !takes || *takes > *gives * kSlowerReceiver) return;
  for (const auto rate : kPaces) {
    if (rate * 4 <= *takes) transfer_pace_ = rate;
  }
  if (transfer_pace_)
    transfer_queue_pairs_ =
        std::min(static_cast<size_t>(std::ceil(*takes / *transfer_pace_)), kMaxQueuePairs);
}

void LinkProbe::stop(Problem problem, std::optional<Role> at) {
  // It is for the NIC's own node to find out whether that lasts.
  if (problem.reason == Reason::nic_error) problem.reason = Reason::local_setup;
  if (problem.reason == Reason::unreachable && never_reached_ && !result_.partly_reached) {
    problem = {Reason::never_reached,
               fmt::format("{}, and neither port has ever reached one like the other", problem.detail)};
    at.reset();
  }
  if (problem.reason == Reason::local_setup && at == Role::responder) problem.reason = Reason::peer_setup;
  if (is_skip(problem.reason)) result_.caused_by = at;
  result_.problem = std::move(problem);
  finished_ = true;
}

void LinkProbe::trace_done(Attempt<Trace> trace) {
  if (!trace) return stop(trace.error(), Role::initiator);
  finished_ = result_.reached = true;
  result_.transfer.reset();
  result_.flow_label = trace->flow_label;
  result_.hops = std::move(trace->hops);
}

void LinkProbe::light_done(const Measurement& measured, const Observations& responder) {
  result_.latency = measured.latency;
  if (measured.problem) {
    result_.flow_label = measured.failed_label.value_or(result_.flow_label);
    result_.partly_reached = measured.another_label_passed;
    result_.light_direction = measured.failed_direction;
    if (responder.heard && measured.problem->reason == Reason::unreachable)
      result_.light_direction = Direction::receive;
    return stop(*measured.problem, Role::initiator);
  }
  if (latency_limit_ && measured.latency > latency_limit_) {
    return stop({Reason::latency, fmt::format("round trip {}, limit {}", to_string(*measured.latency),
                                              to_string(*latency_limit_))});
  }
  begin_transfer();
}

void LinkProbe::count_done(const EnumMap<Role, Observations>& ends) {
  finished_ = result_.reached = true;
  for (const auto role : values_of<Role>()) {
    if (ends[role].problem) return stop(*ends[role].problem, role);
    result_.ends[role].counted = ends[role].counted;
    result_.beside_job |= ends[role].job_started;
    if (!ends[role].counted || ends[role].counted->sent == 0)
      return stop({Reason::unreachable, "no packet arrived"});
  }
}

void LinkProbe::begin_transfer() {
  result_.reached = true;
  if (obstacle_) return stop(obstacle_->first, obstacle_->second);
  finished_ = !plan_;
  spec_.transfer = plan_;
  spec_.asks_if_heard = false;
  spec_.path.ece = transfer_ece_;
  spec_.path.pace = transfer_pace_;
  const auto labels = labels_from(result_.flow_label, transfer_flows_);
  spec_.path.flow_labels.resize(transfer_queue_pairs_);
  for (size_t i = 0; i < transfer_queue_pairs_; ++i) spec_.path.flow_labels[i] = labels[i % labels.size()];
}

bool LinkProbe::falls_short(const Measurement& measured) const {
  return !measured.complete || Rate::of(measured.bytes, measured.elapsed) < pass_mark_;
}

std::optional<Problem> LinkProbe::excuse(const Measurement& measured) const {
  if (jobs_excuse_ && result_.beside_job) return Problem{Reason::busy, "a job started"};
  // Only a stall that accounts for the whole shortfall: a slow link on a loaded host must still fail.
  if (measured.stalled > 0s &&
      Rate::of(measured.bytes, std::max<Duration>(measured.elapsed - measured.stalled, 1us)) >= pass_mark_) {
    return Problem{Reason::host_stall, fmt::format("the thread woke {} late", to_string(measured.stalled))};
  }
  if (congestion_excuses_ && result_.congested) {
    return Problem{Reason::congestion, "the fabric signalled congestion while jobs were running"};
  }
  return std::nullopt;
}

void LinkProbe::transfer_done(const Measurement& measured, const EnumMap<Role, Observations>& aftermath) {
  finished_ = true;
  result_.bytes = measured.bytes;
  result_.beside_job = std::ranges::any_of(aftermath.items, &Observations::job_started);
  result_.congested = std::ranges::any_of(aftermath.items, &Observations::congested);
  result_.resent = std::ranges::any_of(aftermath.items, &Observations::resent);
  for (const auto role : values_of<Role>()) {
    if (aftermath[role].problem) return stop(*aftermath[role].problem, role);
  }
  if (measured.problem && is_skip(measured.problem->reason)) return stop(*measured.problem, Role::initiator);

  if (falls_short(measured)) {
    if (auto void_reading = excuse(measured)) return stop(*void_reading);
    if (measured.problem) return stop(*measured.problem);
    stop({Reason::slow});
  }
  result_.bandwidth = Rate::of(measured.bytes, measured.elapsed);
}

std::vector<LinkProbe> plan_meeting(const Task& task, const MeetingRules& rules, const NodeView& initiator,
                                    const NodeView& responder) {
  if (task.purpose == Purpose::survey) return {};
  auto match = match_rails(initiator.ports, responder.ports);
  if (task.rail_shift > 0 && match.size() > 1) {
    std::ranges::rotate(
        match, match.begin() + 1 + static_cast<ptrdiff_t>((task.rail_shift - 1) % (match.size() - 1)));
  }
  const auto named = std::ranges::find(responder.ports, task.responder_port, &PortView::id);

  std::vector<LinkProbe> probes;
  probes.reserve(task.ports.empty() ? match.size() : task.ports.size());
  for (size_t i = 0; i < match.size(); ++i) {
    const auto& port = initiator.ports[i];
    if (!asked_for(task, port)) continue;
    const PortView* peer_port = match[i] ? &responder.ports[*match[i]] : nullptr;
    if (task.responder_port && !task.ports.empty())
      peer_port = named == responder.ports.end() ? nullptr : &*named;
    if (task.responder_port && task.ports.empty() &&
        (peer_port == nullptr || peer_port->id != task.responder_port))
      continue;
    if (peer_port != nullptr && !may_share_a_fabric(port, *peer_port)) peer_port = nullptr;
    // Each end needs about a second to start its GPU, so the tournament takes one rail's GPUs at a time.
    if (task.transfer && task.transfer->memory != Memory::host && task.purpose == Purpose::scheduled &&
        i != task.flow_label % match.size()) {
      auto light_only = task;
      light_only.transfer.reset();
      probes.emplace_back(light_only, rules, initiator, port, responder, peer_port);
    } else {
      probes.emplace_back(task, rules, initiator, port, responder, peer_port);
    }
  }
  return probes;
}

std::vector<ProbeResult> missed_meeting(const Task& task, const NodeView& initiator, const Problem& why) {
  std::vector<ProbeResult> results;
  // Which port would have met the responder's is not known.
  if ((task.responder_port && task.ports.empty()) || task.purpose == Purpose::survey) return results;
  for (const auto& port : initiator.ports) {
    if (!asked_for(task, port)) continue;
    auto& result = results.emplace_back(blank_result(task, port));
    result.problem = why;
    result.caused_by = why.reason == Reason::paused ? Role::initiator : Role::responder;
  }
  return results;
}

}  // namespace fabricprobe
