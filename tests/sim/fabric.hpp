#pragma once

#include <set>

#include "tests/sim/cables.hpp"
#include "tests/sim/hosts.hpp"

namespace fabricprobe::sim {

enum class Defect : uint8_t {
  none,
  slow_transmit,
  slow_receive,
  slow_both,
  unreachable,
  mtu,
  intermittent,
  lossy
};

struct PortDefect {
  Defect kind = Defect::none;
  double speed = 1;            // while it is slow, as a share of the expected rate
  bool back_pressure = false;  // its slowness shows as congestion
  bool drops = false;          // it shows as resends
  double loss = 0;             // of the packets in each direction

  static PortDefect at_random(std::span<const Defect> kinds, Dice& dice) {
    const auto kind = kinds[dice.below(kinds.size())];
    // A third of them lie just under the mark.
    const double speed = dice.between(dice.chance(1.0 / 3) ? 0.8 : 0.25, 0.85);
    return {kind, speed, kind != Defect::intermittent && dice.chance(0.5), dice.chance(0.5)};
  }
};

constexpr std::array kSteadyDefects{Defect::slow_transmit, Defect::slow_receive, Defect::slow_both,
                                    Defect::unreachable, Defect::mtu};

// What is wrong with the switches of one rail. Speeds are shares of the healthy rate.
struct RailDefect {
  double speed = 1;
  std::optional<size_t> dead_spine;
  size_t leaf = 0;
  double uplink_speed = 1;  // of that leaf
  double first_uplink_speed = 1;
  double leaf_speed = 1;  // for all that passes through it
};

// The ports of one probe. Data flows from the initiator, since the default operation is WRITE.
struct Route {
  size_t from = 0;
  size_t to = 0;
  size_t rail = 0;

  Route reversed() const { return {to, from, rail}; }
};

// A timed transfer under way. The fabric holds its address, and puts off its end when another joins its path.
struct Flow {
  Route route;
  TransferPlan plan;
  size_t queue_pairs = 1;
  Time began;
  Time ends;  // if it had no deadline
  Duration seen_stall{};
  // What the ports' counters will show.
  bool congested = false;
  bool resent = false;
  std::vector<size_t> links;

  Time stops() const { return std::min(ends, began + plan.deadline); }
};

// What a new flow gets of a link that carries `flows` others, which want `load` between them.
inline double share_of_link(double speed, double load, int flows) {
  return std::max(speed - load, speed / (flows + 1));
}

// A leaf-spine fabric for each rail.
class Fabric {
 public:
  Fabric(const Model& model, Hosts& hosts);

  PortDefect& port(size_t node, size_t rail) { return ports_[node * kRails + rail].defect; }
  RailDefect& rail(size_t rail) { return rails_[rail]; }

  std::map<CableId, CableDefect> bad_cables;
  std::set<CableId> withdrawn_uplinks;

  // What the port's counters show now.
  Traffic traffic(size_t node, size_t rail, Time now);
  Counters counters(size_t node, size_t rail, Time now);

  Measurement light_probe(const Route& route, const Path& path, Time now);
  void begin(Flow& flow, const Route& route, const ProbeSpec& spec, Time now);
  Measurement end(Flow& flow);
  // Of the packets that go this way.
  PacketCount count(const Route& route, Time now);
  // Whether a dead cable lies on it.
  bool is_cut(const Route& route, uint32_t flow_label) const;
  Trace trace(const Route& route, uint32_t flow_label, const TracePlan& plan);

 private:
  struct Port {
    PortDefect defect;
    double level = 1;  // while it is healthy
    Traffic traffic;
    uint64_t congestion_signals = 0;
    double resends = 0;
    Time job_counted_until{};
  };

  Port& port_of(size_t node, size_t rail) { return ports_[node * kRails + rail]; }
  double speed_of_uplink(size_t leaf, size_t rail, size_t spine, bool upwards, Time now) const;
  bool crosses_spine(const Route& route) const;
  size_t spine_for(const Route& route, uint32_t flow_label) const;
  std::vector<CableId> cables_on(const Route& route, uint32_t flow_label) const;
  const CableDefect* defect_of(const CableId& cable) const;
  double speed_of_core_link(const CableId& cable, Time now) const;
  double speed_of_cables(const Route& route, uint32_t flow_label, Flow& flow, Time now);
  double speed_of_ends(const Route& route, Flow& flow, Time now);
  double speed_of_switches(const Route& route, size_t spine, Time now) const;
  void join(Flow& flow, const Route& route, size_t spine);
  void congest(Flow& flow);
  bool adaptive() const { return model_.network == Network::infiniband; }

  Model model_;
  Hosts& hosts_;
  Dice dice_;
  std::vector<Port> ports_;
  std::array<RailDefect, kRails> rails_;
  std::vector<std::vector<Flow*>> flows_;  // on each link between a leaf and a spine, each way
};

}  // namespace fabricprobe::sim
