// The steady traffic that start_job and start_tcp_job put on a node.
#pragma once

#include <vector>

#include "records.hpp"

namespace verbs_double {

// It sends and receives at the same rate.
struct Job {
  bool tcp = false;
  size_t device = 0;  // this and the next two are positions in the node's record
  size_t cable = 0;
  size_t card = 0;
  double rate = 0;
  Seconds from = 0;
  Seconds until = kUnlimited;

  bool running() const { return until == kUnlimited; }
  double bytes_at(Seconds time) const;
};

// Those that have ended too.
std::vector<Job> jobs_of(int node);

}  // namespace verbs_double
