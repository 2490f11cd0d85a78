#include "tests/sim/fabric.hpp"

namespace fabricprobe::sim {
namespace {

// In the lab, half of the transfers passed at 0.1% loss.
constexpr double kIntermittentLowReadings = 0.5;
// Ethernet is not quite lossless. Of the transfers that meet congestion, or a stalled receiver, these resend.
constexpr double kResends = 0.25;
constexpr double kLightProbesLostInBurst = 0.02;
// The share of packets that such a queue drops, in the one count of ten that meets it overflowing.
constexpr double kDropsUnderLoad = 0.001;
constexpr double kPacketBytes = 4096;

}  // namespace

Fabric::Fabric(const Model& model, Hosts& hosts)
    : model_(model),
      hosts_(hosts),
      dice_(model.seed ^ mix(2)),
      ports_(model.nodes * kRails),
      flows_(kRails * model.leaves() * model.spines() * 2) {
  for (auto& port : ports_) port.level = dice_.between(model.lowest_healthy_level, 0.995);
}

Traffic Fabric::traffic(size_t node, size_t rail, Time now) {
  auto& port = port_of(node, rail);
  const auto from = std::exchange(port.job_counted_until, now);
  const auto& job = hosts_.job(node);
  if (!job || !job->uses(rail)) return port.traffic;
  const auto time = job->time_exchanging(now) - job->time_exchanging(from);
  const auto bytes = [&](Defect one_way) {
    const bool slowed = port.defect.kind == one_way || port.defect.kind == Defect::slow_both;
    return (kLineRate * std::min({job->load, port.level, slowed ? port.defect.speed : 1})).bytes_in(time);
  };
  port.traffic.transmitted += bytes(Defect::slow_transmit);
  port.traffic.received += bytes(Defect::slow_receive);
  // A job's own flows meet congestion all the time.
  port.congestion_signals += time > 0s;
  if (!adaptive()) port.resends += to_seconds(time) * job->load * dice_.between(0.0, 20.0);
  // Its flows go to the nodes beside it, and resend at both ends.
  for (const auto end : {node, (node + 1) % model_.nodes, (node + model_.nodes - 1) % model_.nodes}) {
    if (hosts_.job(end))
      port.resends += port_of(end, rail).defect.loss *
                      static_cast<double>((kLineRate * job->load).bytes_in(time)) / kPacketBytes;
  }
  return port.traffic;
}

Counters Fabric::counters(size_t node, size_t rail, Time now) {
  traffic(node, rail, now);
  const auto& port = port_of(node, rail);
  Counters values;
  values[Counter::congestion_notifications] = {port.congestion_signals};
  values[Counter::sequence_errors] = {static_cast<uint64_t>(port.resends)};
  return values;
}

bool Fabric::crosses_spine(const Route& route) const {
  return model_.leaf_of(route.from) != model_.leaf_of(route.to);
}

size_t Fabric::spine_for(const Route& route, uint32_t flow_label) const {
  const auto hash = mix(route.from << 42 ^ route.to << 20 ^ route.rail << 16 ^ flow_label);
  // Only the labels of a withdrawn link move, which makes it hardest to notice.
  auto spine = hash % model_.spines();
  for (auto again = hash; withdrawn_uplinks.contains({route.rail, false, model_.leaf_of(route.from), spine});)
    spine = (again = mix(again)) % model_.spines();
  return spine;
}

Measurement Fabric::light_probe(const Route& route, const Path& path, Time now) {
  const auto either_is = [&](Defect kind) {
    return port(route.from, route.rail).kind == kind || port(route.to, route.rail).kind == kind;
  };
  const auto& dead_spine = rails_[route.rail].dead_spine;
  const bool in_burst =
      hosts_.in_burst(route.from, route.rail, now) || hosts_.in_burst(route.to, route.rail, now);
  const bool by_chance = dice_.chance(in_burst ? kLightProbesLostInBurst : model_.lost_light_probes);
  const auto is_lost = [&](uint32_t label) {
    return by_chance || either_is(Defect::unreachable) || is_cut(route, label) ||
           is_cut(route.reversed(), label) ||
           (dead_spine && !adaptive() && crosses_spine(route) && spine_for(route, label) == dead_spine);
  };
  Measurement measured;
  for (const auto label : path.flow_labels) {
    if (!is_lost(label) && !either_is(Defect::mtu)) {
      measured.latency = crosses_spine(route) ? 6us : 3us;
    } else if (!measured.problem) {
      measured.problem = is_lost(label) ? Problem{Reason::unreachable, "a small message got no answer"}
                                        : Problem{Reason::mtu, "full-MTU messages are lost"};
      measured.failed_label = label;
    }
  }
  measured.another_label_passed = measured.problem && measured.latency;
  return measured;
}

double Fabric::speed_of_ends(const Route& route, Flow& flow, Time now) {
  double speed = 1;
  for (const auto& [node, one_way] :
       {std::pair(route.from, Defect::slow_transmit), std::pair(route.to, Defect::slow_receive)}) {
    const auto& defect = port(node, route.rail);
    if (defect.kind == one_way || defect.kind == Defect::slow_both ||
        (defect.kind == Defect::intermittent && dice_.chance(kIntermittentLowReadings))) {
      speed = std::min(speed, defect.speed);
      flow.congested |= defect.back_pressure;
      flow.resent |= defect.drops;
    }
    // At 0.1% loss, in the lab.
    if (defect.loss > 0 && dice_.chance(kIntermittentLowReadings)) speed = std::min(speed, defect.speed);
    speed = std::min({speed, port_of(node, route.rail).level, hosts_.speed(node)});
    if (const auto& job = hosts_.job(node);
        job && job->exchanges_during(route.rail, now, flow.plan.expected_time)) {
      speed = share_of_link(speed, job->load, 1);
      flow.congested = true;
    }
  }
  return speed;
}

// Each busy node has one flow up and one down on each rail. Adaptive routing pools the uplinks.
double Fabric::speed_of_uplink(size_t leaf, size_t rail, size_t spine, bool upwards, Time now) const {
  double load = 0;
  int flows = 0;
  for (const auto node : hosts_.busy_nodes_of(leaf)) {
    const auto& job = *hosts_.job(node);
    if (!adaptive() && mix(job.seed + 2 * (node * kRails + rail) + upwards) % model_.spines() != spine)
      continue;
    if (!job.exchanges(rail, now)) continue;
    load += job.load;
    ++flows;
  }
  const auto& defect = rails_[rail];
  const double speed = leaf == defect.leaf ? defect.uplink_speed : 1;
  if (adaptive())
    return std::min(speed, share_of_link(speed * static_cast<double>(model_.spines()), load, flows));
  if (const auto* bad = defect_of({rail, false, leaf, spine, upwards}))
    return share_of_link(bad->speed, load, flows);
  return share_of_link(leaf == defect.leaf && spine == 0 ? std::min(speed, defect.first_uplink_speed) : speed,
                       load, flows);
}

double Fabric::speed_of_switches(const Route& route, size_t spine, Time now) const {
  const auto& defect = rails_[route.rail];
  double speed = defect.speed;
  for (const auto node : {route.from, route.to}) {
    const auto leaf = model_.leaf_of(node);
    if (leaf == defect.leaf) speed = std::min(speed, defect.leaf_speed);
    if (crosses_spine(route))
      speed = std::min(speed, speed_of_uplink(leaf, route.rail, spine, node == route.from, now));
  }
  return speed;
}

void Fabric::begin(Flow& flow, const Route& route, const ProbeSpec& spec, Time now) {
  flow.route = route;
  const auto& plan = flow.plan = *spec.transfer;
  flow.queue_pairs = spec.path.flow_labels.size();
  const auto stall = hosts_.stall(route.from, route.to, route.rail, now);
  const auto spine = spine_for(route, spec.path.flow_labels.front());
  const double switches = std::min(speed_of_switches(route, spine, now),
                                   speed_of_cables(route, spec.path.flow_labels.front(), flow, now));
  if (switches < 1) congest(flow);
  flow.resent |= stall.at_receiver && !adaptive() && dice_.chance(kResends);
  const double level = std::min(switches, speed_of_ends(route, flow, now));
  const double speed = std::min(level * (1 + model_.noise * dice_.normal()), 1.0);
  const double with_warm_up =
      1 + static_cast<double>(plan.warm_up_messages) / static_cast<double>(plan.messages);

  flow.began = now;
  flow.ends = now + scaled(plan.expected_time, with_warm_up / speed + stall.share);
  flow.seen_stall = stall.seen ? scaled(plan.expected_time, stall.share) : 0s;
  // With adaptive routing, a leaf's nodes cannot fill as many uplinks.
  if (crosses_spine(route) && !adaptive()) join(flow, route, spine);
}

PacketCount Fabric::count(const Route& route, Time now) {
  double loss = 0;
  for (const auto node : {route.from, route.to}) {
    const auto& defect = port(node, route.rail);
    if (defect.kind == Defect::unreachable || defect.kind == Defect::mtu) return {};
    const auto& job = hosts_.job(node);
    loss += defect.loss;
    if (job && job->exchanges(route.rail, now) && !adaptive() && dice_.chance(0.1)) loss += kDropsUnderLoad;
  }
  if (!bad_cables.empty()) {
    for (const auto& cable : cables_on(route, flow_label_from(dice_.next()))) {
      const auto* bad = defect_of(cable);
      if (bad != nullptr && bad->is_dead()) return {};
      if (bad != nullptr && bad->kind == CableDefect::Kind::lossy) loss += 0.02;
    }
  }
  uint32_t lost = 0;
  for (double packets = 0;
       loss > 0 && (packets -= std::log(1 - dice_.fraction()) / loss) < CountPlan::kPackets;)
    ++lost;
  return {CountPlan::kPackets, lost};
}

void Fabric::congest(Flow& flow) {
  flow.congested = true;
  flow.resent |= !adaptive() && dice_.chance(kResends);
}

// Two flows on one link get half of it each, so each loses as much time as they would have overlapped.
void Fabric::join(Flow& flow, const Route& route, size_t spine) {
  const auto uplink_of = [&](size_t node) {
    return 2 * ((route.rail * model_.leaves() + model_.leaf_of(node)) * model_.spines() + spine);
  };
  flow.links = {uplink_of(route.from), uplink_of(route.to) + 1};
  std::vector<Flow*> rivals;
  for (const auto link : flow.links) {
    for (auto* rival : flows_[link]) {
      if (!std::ranges::contains(rivals, rival)) rivals.push_back(rival);
    }
    flows_[link].push_back(&flow);
  }
  for (auto* rival : rivals) {
    const auto overlap = std::min(flow.stops(), rival->stops()) - flow.began;
    for (auto* delayed : {&flow, rival}) {
      delayed->ends += overlap;
      congest(*delayed);
    }
  }
}

Measurement Fabric::end(Flow& flow) {
  for (const auto link : flow.links) std::erase(flows_[link], &flow);
  flow.links.clear();
  const auto& plan = flow.plan;
  const auto wire_time = flow.stops() - flow.began;
  auto& sender = port_of(flow.route.from, flow.route.rail);
  auto& receiver = port_of(flow.route.to, flow.route.rail);
  sender.congestion_signals += flow.congested;
  const bool resent = flow.resent || sender.defect.loss + receiver.defect.loss > 0;
  for (auto* port : {&sender, &receiver}) port->resends += resent;
  const auto all_messages = static_cast<double>(plan.warm_up_messages + plan.messages);
  const double sent = all_messages * to_seconds(wire_time) / to_seconds(flow.ends - flow.began);
  const double timed = sent - static_cast<double>(plan.warm_up_messages);
  const auto moved = static_cast<uint64_t>(sent * plan.message_bytes) * flow.queue_pairs;
  sender.traffic.transmitted += moved;
  receiver.traffic.received += moved;
  return {.bytes = static_cast<uint64_t>(timed * plan.message_bytes) * flow.queue_pairs,
          .elapsed = scaled(wire_time, timed / sent),
          .stalled = flow.seen_stall,
          .wire_time = wire_time,
          .complete = flow.stops() == flow.ends};
}

}  // namespace fabricprobe::sim
