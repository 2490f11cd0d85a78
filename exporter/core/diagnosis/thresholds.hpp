#pragma once

#include "probe/base/units.hpp"

namespace fabricprobe {

// Every number on which a verdict of the diagnosis depends. After a change, run tests/sim/benchmark.
struct Thresholds {
  // Confirming and clearing.

  // Failures in a row, 0.5 to 1 s apart, that are no longer chance: one reading in 50 is low for no reason.
  int strikes = 3;
  // A stall cannot raise a reading, but a port that fails at times can pass once.
  int passes_to_clear = 2;
  // Between retests of a standing fault. The tournament retests it in most slots anyway.
  int retest_slots = 2;
  // A skip that says "not now" is waited out, but not for ever.
  int most_skips = 16;

  // Telling a port from its host.

  // A burst of stalls on a host is over within this many slots.
  int burst_slots = 3;
  // Slowness that lasts this long is no burst.
  constexpr int lasting_slots() const { return 2 * burst_slots; }
  // Each round makes a false alarm by chance 50 times rarer.
  int rounds = 2;
  // A fleet of more nodes has that many more chances of one, and plays one more round.
  size_t small_fleet = 16;
  // One for each recent stall. More would not fit in a slow port's budget.
  int most_extra_rounds = 4;
  // Passes of sibling rails in each round. A host in a burst may pass one probe by chance, but hardly three.
  int siblings = 3;
  // Two pairs of witnesses have then failed with each other twice, so the trouble is shared.
  int most_failed_controls = 4;

  // Telling a path from a switch.

  // On one flow label. Nothing vouches for a link as witnesses do for a port, so it takes more.
  int strikes_to_blame_fabric = 5;
  // Other labels, and then neighbours of the peer, that must fail too. One may share the bad path by chance.
  int other_ways = 2;
  // The two ports' own inquiries take several seconds. Light probes ask after them meanwhile.
  int most_asks = 8;
  Duration ask_interval = 2s;
  // Of the last 16 partners. That outlasts a burst, and a port that fails half of the time seldom gets there.
  size_t failures_afar = 14;

  // Faults that come and go. Failures are counted among the last 64 first attempts.

  // With this many, passing a retest is no news.
  int frequent_failures = 8;
  // A quarter, which is more than one burst can leave.
  int intermittent_failures = 16;
  // Than its witnesses and its sibling rails.
  int times_more_often = 3;
  // Runs of failures, and changes of peer between them. Fewer may be one burst, or one bad peer.
  size_t least_episodes = 4;
  // In a row. A port that fails half of the time does that once in 65,000 tries.
  size_t passes_to_recover = 16;

  // Beside jobs.

  // Low bursts in a row on a congested route. They take over two minutes, which is many steps of any job.
  size_t route_tries = 128;
  // Beside jobs without gaps, waiting is no use, and each burst takes another path instead.
  size_t labels_beside_steady_jobs = 48;
  // Of those, at one level. What is left beside several jobs' flows changes with each that starts or stops.
  double share_at_ceiling = 0.4;
  // Of the bursts on other rails, which pass where jobs leave a path free. Far enough above 37% for chance.
  double free_siblings = 0.5;
  // Counted as low ones, so that a few lucky bursts prove nothing.
  int spare_siblings = 8;
  // In a row, a slot or more apart, which outlasts a burst of stalls.
  int low_spot_checks = 6;
  // Packets, with each witness. At 0.1% loss, a count has ten.
  uint32_t losses = 5;

  // Naming a cable between switches.

  // Readings in a row on one label that congestion excuses, before its route is traced. A failure counts for
  // three.
  int lows_to_trace = 6;
  // Without a pass, before it counts as failing. Without congestion signals one will do.
  int lows_of_a_congested_route = 2;
  // Through the cable, in all. That repeats some labels, which shows that the failure follows them.
  size_t lows_to_name_cable = 12;
  // Of the routes that avoid the bad cable, these fail all the same.
  double stray_failures = 0.05;
  double stray_failures_beside_jobs = 0.2;
  // The cable must explain the routes that pass and fail this many times better than any other part does.
  double odds_to_name_cable = 1000;
  size_t most_routes = 72;
  // With congestion signals, it takes `route_tries` and `share_at_ceiling`, over this many slots.
  int slots_to_outlast_jobs = 24;
  // Fewer will do, over this many slots, if they are unlike what jobs cause: most have resends, or all are
  // under the half that one other flow leaves.
  size_t cable_tries = 48;
  int cable_slots = 6;
  double share_with_resends = 0.75;
  double under_one_flow = 0.45;
  // A cable that this node can no longer test is left to the others.
  int cable_memory_slots = 24;
  // Traces that miss an uplink, for each uplink there is. By chance that happens once in a million.
  size_t misses_to_withdraw = 14;

  // Ports near the mark.

  // Below the mark, as a share of the expected rate: three times the noise of a reading.
  double near_the_mark = 0.1;
  // A pass proves a port sound if it gets this far from the mark towards the full rate.
  double convincing_share = 0.6;
  // A failure this close under the mark is noise, if the port reads above the mark on average.
  double noise = 0.03;
  // A repair shows as a rise of the average. The rise, times the root of the passes in a row, must reach
  // this: five times the noise.
  constexpr double rise_to_clear() const { return 5 * noise; }
  // Even without a rise, this many passes in a row clear a fault. It is also the length of the average.
  int long_run = 64;

  // Under the level of its like. Healthy ports lie within 3%, and one that is 5% under shows as a little
  // less.
  double below_peers = 0.04;

  // Cabling. With fewer nodes under a switch, or less agreement, there may be no rule to break.
  size_t nodes_in_pattern = 8;
  double share_in_pattern = 0.9;

  // A port's own state and counters.

  // Long enough to see a pattern, and short enough to clear soon after a repair.
  Duration history = 10min;
  // A reseat or a switch's reboot gives one or two.
  size_t flaps = 3;
  // The ports of this many nodes do not go down on one rail within this time by chance.
  size_t nodes_of_one_outage = 3;
  Duration one_outage = 1min;
  // A cable that is plugged in gives one burst of errors; a bad one keeps giving them.
  int error_rises = 5;
  // A few errors are within what the standards allow.
  uint64_t errors = 50;
  // Errors are normal for this long after a link has come up.
  Duration link_training = 15s;

  // The physical layer. Each of its findings takes `error_rises` readings in the `history`.

  // FEC corrects up to about 2e-4 if errors come singly. They come in bursts, so this is little margin.
  double bit_error_ratio = 1e-5;
  // Than the node's other ports, and no less than the floor: healthy cables differ by orders of magnitude.
  double times_more_bit_errors = 100;
  double least_bit_error_ratio = 1e-6;
  // Of the time. A job that fills a NIC whose PCIe link has half the wire's rate makes it pause half the
  // time.
  double pause_share = 0.8;
};

inline constexpr Thresholds kThresholds;

}  // namespace fabricprobe
