#pragma once

#include <cmath>
#include <numbers>

#include "exporter/core/node/node.hpp"

namespace fabricprobe::sim {

constexpr size_t kRails = 8;
constexpr Rate kLineRate = Rate::gigabits(400);

constexpr size_t kRailsPerSocket = 4;

enum class Network : uint8_t {
  roce,            // a flow's label picks its spine, and there are as many spines as a leaf has nodes
  oversubscribed,  // the same, with a quarter of the spines
  infiniband,      // adaptive routing spreads each flow over all spines that work, and no packet is lost
  routed,          // RoCE with a subnet for each leaf, whose switches answer traces
  three_tiers,     // the same in four pods, with a core switch for each of a spine's uplinks
};
constexpr auto names_of(Network) {
  return names("roce", "oversubscribed", "infiniband", "routed", "three-tiers");
}

enum class JobShape : uint8_t {
  long_bursts,  // a training job exchanges gradients for seconds, then computes
  short_gaps,
  all_to_all,  // in milliseconds
  trickle,
  one_rail,
  saturating,
  mixed,
};
constexpr auto names_of(JobShape) {
  return names("long-bursts", "short-gaps", "all-to-all", "trickle", "one-rail", "saturating", "mixed");
}

// The cluster that is simulated, and its everyday troubles. None of them is a fault.
struct Model {
  size_t nodes = 64;
  uint64_t seed = 1;
  bool topology = true;  // whether the exporters are told which leaf each node is under

  bool spot_checks = false;

  Network network = Network::roce;

  // Each healthy port has a level of its own, as a share of the expected rate.
  double lowest_healthy_level = 0.94;
  double noise = 0.02;  // the standard deviation of one reading
  double lost_light_probes = 0.0005;
  // Half of these stalls go unseen by the probe, which leaves 2% of readings low for no visible reason.
  double stalled_readings = 0.04;
  Duration between_bursts = 1h;  // on one host, on average
  Duration clock_skew = 250ms;   // either way
  double dead_exporters = 0.01;  // that never run
  Duration between_crashes = 6h;
  double busy_nodes = 0.05;
  JobShape jobs = JobShape::long_bursts;
  Duration job_length = 30min;

  size_t leaf_size() const { return std::min<size_t>(32, nodes / 4); }
  size_t leaf_of(size_t node) const { return node / leaf_size(); }
  size_t spines() const { return network == Network::oversubscribed ? leaf_size() / 4 : leaf_size(); }
  size_t leaves() const { return leaf_of(nodes - 1) + 1; }
  size_t pods() const { return network == Network::three_tiers ? 4 : 1; }
  size_t pod_of(size_t leaf) const { return leaf * pods() / leaves(); }
  bool is_routed() const { return network >= Network::routed; }
};

class Dice : public Random {
 public:
  using Random::between;
  using Random::Random;

  bool chance(double probability) { return fraction() < probability; }
  double between(double low, double high) { return low + (high - low) * fraction(); }
  double normal() {
    return std::sqrt(-2 * std::log(1 - fraction())) * std::cos(2 * std::numbers::pi * fraction());
  }
  size_t below(size_t limit) { return next() % limit; }
  Duration waiting_time(Duration mean) { return scaled(mean, -std::log(1 - fraction())); }
  // 0 to count - 1, in random order.
  std::vector<size_t> shuffled(size_t count);
};

// The names are made up so that the model can find its node or rail from each.
size_t node_named(const std::string& name);
size_t rail_of(const PortId& port);
const PortId& port_on(size_t rail);

std::shared_ptr<const Cluster> make_cluster(const Model& model);
// Gives `node` the default configuration and healthy ports, as a start of the exporter would.
void boot(Node& node, const Model& model, const std::shared_ptr<const Cluster>& cluster, size_t index,
          Time now);

}  // namespace fabricprobe::sim
