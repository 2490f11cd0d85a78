// The part of Fabric that follows a flow from cable to cable.

#include "tests/sim/fabric.hpp"

namespace fabricprobe::sim {
namespace {

// For want of ICMP, each time that a switch is asked.
constexpr double kUnansweredTraces = 0.03;
constexpr size_t kLabelsSearched = 1024;

}  // namespace

std::vector<CableId> Fabric::cables_on(const Route& route, uint32_t flow_label) const {
  if (!crosses_spine(route)) return {};
  const auto near = model_.leaf_of(route.from);
  const auto far = model_.leaf_of(route.to);
  const auto spine = spine_for(route, flow_label);
  const CableId up{route.rail, false, near, spine, true};
  const CableId down{route.rail, false, far, spine, false};
  if (model_.pod_of(near) == model_.pod_of(far)) return {up, down};
  const auto core = mix(mix(route.from << 42 ^ route.to << 20 ^ flow_label) + route.rail) % model_.spines();
  const auto spine_above = [&](size_t leaf) { return model_.pod_of(leaf) * model_.spines() + spine; };
  return {up,
          {route.rail, true, spine_above(near), core, true},
          {route.rail, true, spine_above(far), core, false},
          down};
}

const CableDefect* Fabric::defect_of(const CableId& cable) const {
  const auto bad = bad_cables.find(cable);
  return bad == bad_cables.end() ? nullptr : &bad->second;
}

bool Fabric::is_cut(const Route& route, uint32_t flow_label) const {
  return !bad_cables.empty() &&
         std::ranges::any_of(cables_on(route, flow_label), [this](const CableId& cable) {
           return defect_of(cable) != nullptr && defect_of(cable)->is_dead();
         });
}

// Every job's flows are taken to leave their pod.
double Fabric::speed_of_core_link(const CableId& cable, Time now) const {
  const auto spines = model_.spines();
  double load = 0;
  int flows = 0;
  for (size_t leaf = 0; leaf < model_.leaves(); ++leaf) {
    if (model_.pod_of(leaf) != cable.lower / spines) continue;
    for (const auto node : hosts_.busy_nodes_of(leaf)) {
      const auto& job = *hosts_.job(node);
      const auto hash = mix(job.seed + 2 * (node * kRails + cable.rail) + cable.upwards);
      if (hash % spines != cable.lower % spines || hash / spines % spines != cable.upper ||
          !job.exchanges(cable.rail, now))
        continue;
      load += job.load;
      ++flows;
    }
  }
  return share_of_link(defect_of(cable) != nullptr ? defect_of(cable)->speed : 1, load, flows);
}

double Fabric::speed_of_cables(const Route& route, uint32_t flow_label, Flow& flow, Time now) {
  double speed = 1;
  if (!model_.is_routed()) return speed;
  for (const auto& cable : cables_on(route, flow_label)) {
    if (cable.to_core) speed = std::min(speed, speed_of_core_link(cable, now));
    if (defect_of(cable) == nullptr || defect_of(cable)->kind != CableDefect::Kind::lossy) continue;
    speed = std::min(speed, dice_.between(0.1, 0.75));
    flow.resent = true;
  }
  return speed;
}

Trace Fabric::trace(const Route& route, uint32_t flow_label, const TracePlan& plan) {
  const auto hops_of = [&](uint32_t label) {
    Hops hops{fmt::format("leaf{}.{}", route.rail, model_.leaf_of(route.from))};
    bool lost = false;
    for (const auto& cable : cables_on(route, label)) {
      lost |= defect_of(cable) != nullptr && defect_of(cable)->kind == CableDefect::Kind::drops_all;
      hops.push_back(lost ? "" : cable.address());
    }
    return hops;
  };
  Trace trace{flow_label, hops_of(flow_label)};
  for (size_t tried = 1; plan.hop > 0 && plan.hop < trace.hops.size() &&
                         trace.hops[plan.hop] != plan.address && tried < kLabelsSearched;
       ++tried) {
    trace.flow_label = flow_label_from(trace.flow_label);
    trace.hops = hops_of(trace.flow_label);
  }
  for (auto& hop : trace.hops) {
    if (dice_.chance(kUnansweredTraces) && (!plan.asks_twice || dice_.chance(kUnansweredTraces))) hop.clear();
  }
  return trace;
}

}  // namespace fabricprobe::sim
