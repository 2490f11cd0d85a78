#include "tests/sim/fabric.hpp"

namespace fabricprobe::sim {
namespace {

// In the lab, half of the transfers passed at 0.1% loss.
constexpr double kIntermittentLowReadings = 0.5;
// The chance that a transfer shares an uplink with a job, if every node of the leaf runs one.
constexpr double kJobOnUplink = 0.25;
// Ethernet is not quite lossless. Of the transfers that meet congestion, or a stalled receiver, these resend.
constexpr double kResends = 0.25;
constexpr double kLightProbesLostInBurst = 0.02;

}  // namespace

Route Route::of(const LinkProbe& probe) {
  const auto& [initiator, responder] = probe.result().ends.items;
  return {node_named(initiator.node), node_named(responder.node), rail_of(initiator.port)};
}

Fabric::Fabric(const Model& model, Hosts& hosts)
    : model_(model),
      hosts_(hosts),
      dice_(model.seed ^ mix(2)),
      ports_(model.nodes * kRails),
      flows_(kRails * model.leaves() * model.spines() * 2) {
  levels_.resize(ports_.size());
  for (auto& level : levels_) level = dice_.between(model.lowest_healthy_level, 0.995);
}

bool Fabric::crosses_spine(const Route& route) const {
  return model_.leaf_of(route.from) != model_.leaf_of(route.to);
}

size_t Fabric::spine_for(const Route& route, uint32_t flow_label) const {
  return mix(route.from << 42 ^ route.to << 20 ^ route.rail << 16 ^ flow_label) % model_.spines();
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
    return by_chance || either_is(Defect::unreachable) ||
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
      flow.signals.congested |= defect.back_pressure;
      flow.signals.resent |= defect.drops;
    }
    speed = std::min({speed, levels_[node * kRails + route.rail], hosts_.speed(node),
                      hosts_.job_is_sending(node, now) ? 0.5 : 1});
  }
  return speed;
}

double Fabric::speed_of_switches(const Route& route, size_t spine) {
  const auto& defect = rails_[route.rail];
  double speed = defect.speed;
  for (const auto leaf : {model_.leaf_of(route.from), model_.leaf_of(route.to)}) {
    if (leaf == defect.leaf) speed = std::min(speed, defect.leaf_speed);
    if (!crosses_spine(route)) continue;
    if (leaf == defect.leaf) speed = std::min(speed, defect.uplink_speed);
    if (leaf == defect.leaf && spine == 0 && !adaptive()) speed = std::min(speed, defect.first_uplink_speed);
    // Adaptive routing steers round a job's flows until most uplinks carry one.
    const double load = kJobOnUplink * hosts_.busy_share_of_leaf(leaf) *
                        static_cast<double>(model_.leaf_size()) / static_cast<double>(model_.spines());
    if (dice_.chance(adaptive() ? load * load : load)) speed = std::min(speed, 0.5);
  }
  return speed;
}

void Fabric::begin(Flow& flow, const Route& route, const ProbeSpec& spec, Time now) {
  const auto& plan = flow.plan = *spec.transfer;
  flow.queue_pairs = spec.path.flow_labels.size();
  const auto stall = hosts_.stall(route.from, route.to, route.rail, now);
  const auto spine = spine_for(route, spec.path.flow_labels.front());
  const double switches = speed_of_switches(route, spine);
  if (switches < 1) congest(flow);
  flow.signals.resent |= stall.at_receiver && !adaptive() && dice_.chance(kResends);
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

void Fabric::congest(Flow& flow) {
  flow.signals.congested = true;
  flow.signals.resent |= !adaptive() && dice_.chance(kResends);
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
      if (std::ranges::find(rivals, rival) == rivals.end()) rivals.push_back(rival);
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
  const auto all_messages = static_cast<double>(plan.warm_up_messages + plan.messages);
  const double sent = all_messages * to_seconds(wire_time) / to_seconds(flow.ends - flow.began);
  const double timed = sent - static_cast<double>(plan.warm_up_messages);
  return {.bytes = static_cast<uint64_t>(timed * plan.message_bytes) * flow.queue_pairs,
          .elapsed = scaled(wire_time, timed / sent),
          .stalled = flow.seen_stall,
          .wire_time = wire_time,
          .complete = flow.stops() == flow.ends};
}

}  // namespace fabricprobe::sim
