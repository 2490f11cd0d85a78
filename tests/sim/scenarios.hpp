#pragma once

#include "tests/sim/scorecard.hpp"

namespace fabricprobe::sim {

struct Run {
  Model model;
  Duration length = 10min;  // of simulated time
  size_t spare = 0;  // ports that may be named late beyond the target, in a run too small for percentages
};

// Ports break at random, and are repaired.
void bad_ports(const Run& run, Scorecard& card);
void intermittent_ports(const Run& run, Scorecard& card);
void ports_near_the_mark(const Run& run, Scorecard& card);

// Something that many ports share is at fault.
void dead_path(const Run& run, Scorecard& card);
void slow_uplinks(const Run& run, Scorecard& card);
void one_slow_uplink(const Run& run, Scorecard& card);
void slow_leaf(const Run& run, Scorecard& card);
void slow_rail(const Run& run, Scorecard& card);
void slow_hosts(const Run& run, Scorecard& card);

// Jobs run on many nodes, or on all.
void slow_link_beside_jobs(const Run& run, Scorecard& card);
void lossy_ports(const Run& run, Scorecard& card);
void spot_checks(const Run& run, Scorecard& card);
void ports_below_peers(const Run& run, Scorecard& card);

// On a routed network.
void bad_cables(const Run& run, Scorecard& card);
void withdrawn_uplink(const Run& run, Scorecard& card);

// Nothing is at fault.
void healthy_fleet(const Run& run, Scorecard& card);
void busy_fleet(const Run& run, Scorecard& card);

// `check` of all pairs, with some ports bad.
void check_all_pairs(const Run& run, Scorecard& card);
void check_cover(const Run& run, Scorecard& card);

// One exporter through a whole tournament, whatever `length` is.
void scale_healthy(const Run& run, Scorecard& card);
void scale_bad_port(const Run& run, Scorecard& card);
void scale_slow_uplinks(const Run& run, Scorecard& card);
void scale_slow_host(const Run& run, Scorecard& card);

}  // namespace fabricprobe::sim
