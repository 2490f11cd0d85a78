#include <fmt/ranges.h>

#include "probe/base/text.hpp"
#include "tests/sim/scenarios.hpp"

namespace fabricprobe::sim {
namespace {

struct Scenario {
  std::string_view name;
  void (*play)(const Run&, Scorecard&);
  std::string_view summary;
};

constexpr std::array kScenarios{
    Scenario{"ports", bad_ports, "up to 5% of ports at once are slow, unreachable or drop large frames"},
    Scenario{"intermittent", intermittent_ports, "up to 5% of ports at once read low half of the time"},
    Scenario{"near-the-mark", ports_near_the_mark, "5% of ports lie between the bad and the healthy ones"},
    Scenario{"dead-path", dead_path, "one spine of one rail drops everything"},
    Scenario{"slow-uplinks", slow_uplinks, "the uplinks of one leaf are slow"},
    Scenario{"one-slow-uplink", one_slow_uplink, "only one of them is"},
    Scenario{"slow-leaf", slow_leaf, "one leaf is slow, also between its own nodes"},
    Scenario{"slow-rail", slow_rail, "every link of one rail is slow"},
    Scenario{"slow-host", slow_hosts, "2% of hosts are slow on every rail"},
    Scenario{"half-busy", slow_link_beside_jobs,
             "half of the nodes run jobs, and a link between leaves has half its speed"},
    Scenario{"lossy", lossy_ports, "1% of ports lose one packet in 1,000, and half of the nodes run jobs"},
    Scenario{"spot-checks", spot_checks,
             "one job spans the fleet, and 2% of ports have 60% of their speed or less"},
    Scenario{"below-peers", ports_below_peers, "1% of ports pass, but are 5% under the usual level"},
    Scenario{"cables", bad_cables,
             "five cables between the switches of each rail are bad, and half of the nodes run jobs"},
    Scenario{"withdrawn", withdrawn_uplink, "halfway through, routing withdraws one uplink"},
    Scenario{"healthy", healthy_fleet, "nothing is wrong"},
    Scenario{"busy", busy_fleet, "95% of nodes run jobs"},
    Scenario{"check", check_all_pairs, "`check` sweeps an idle fleet in which 2% of ports are bad"},
    Scenario{"cover", check_cover, "the same with --cover, and with a cabling file if the network is routed"},
    Scenario{"scale", scale_healthy, "series and memory of one exporter over a whole tournament"},
    Scenario{"scale-bad-port", scale_bad_port, "the same, with one of its ports slow"},
    Scenario{"scale-slow-uplinks", scale_slow_uplinks,
             "the same, with its leaf's uplinks slow on every rail"},
    Scenario{"scale-slow-host", scale_slow_host, "the same, on a slow host"},
};

constexpr size_t kFewestNodes = 40;  // that leave two idle in a busy fleet

bool set_flag(Run& run, std::string_view flag, std::string_view value) {
  const auto number = parse_number<uint64_t>(value);
  const auto length = parse_duration(value);
  if (flag == "--nodes" && number >= kFewestNodes) {
    run.model.nodes = *number;
  } else if (flag == "--seed" && number) {
    run.model.seed = *number;
  } else if (flag == "--spare" && number) {
    run.spare = *number;
  } else if (flag == "--topology" && (value == "on" || value == "off")) {
    run.model.topology = value == "on";
  } else if (flag == "--network" && from_name<Network>(value)) {
    run.model.network = *from_name<Network>(value);
  } else if (flag == "--jobs" && from_name<JobShape>(value)) {
    run.model.jobs = *from_name<JobShape>(value);
  } else if (flag == "--busy" && parse_ratio(value)) {
    run.model.busy_nodes = *parse_ratio(value);
  } else if (flag == "--length" && length && *length > 0s) {
    run.length = *length;
  } else if (flag == "--bursts" && length && *length > 0s) {
    run.model.between_bursts = *length;
  } else {
    return false;
  }
  return true;
}

int usage() {
  fmt::print(stderr,
             "usage: fleet_sim SCENARIO [--nodes 64] [--seed 1] [--topology on|off] [--length 10m]\n"
             "                 [--network {}] [--bursts 1h] [--spare 0]\n"
             "                 [--busy 5%] [--jobs {}]\n"
             "--bursts is the mean time between a host's bursts of stalls. --spare ports may be named or "
             "cleared late.\n"
             "Exits 1 if a figure misses its target. It takes at least {} nodes.\n\n",
             fmt::join(kNames<Network>, "|"), fmt::join(kNames<JobShape>, "|"), kFewestNodes);
  for (const auto& scenario : kScenarios) fmt::print(stderr, "  {:<20}{}\n", scenario.name, scenario.summary);
  return 2;
}

int simulate(const std::vector<std::string_view>& words) {
  if (words.size() % 2 == 0) return usage();
  const auto* scenario = std::ranges::find(kScenarios, words.front(), &Scenario::name);
  if (scenario == kScenarios.end()) return usage();
  Run run;
  for (size_t i = 1; i < words.size(); i += 2) {
    if (!set_flag(run, words[i], words[i + 1])) return usage();
  }
  fmt::print("{}: {} nodes, {} rails, {}, {} topology, seed {} (simulated)\n", scenario->name,
             run.model.nodes, kRails, name_of(run.model.network), run.model.topology ? "with a" : "without a",
             run.model.seed);
  Scorecard card;
  scenario->play(run, card);
  return card.all_met() ? 0 : 1;
}

}  // namespace
}  // namespace fabricprobe::sim

int main(int argc, char** argv) { return fabricprobe::sim::simulate({argv + 1, argv + argc}); }
