#pragma once

#include <string>
#include <vector>

#include "exporter/core/messages/json_types.hpp"
#include "exporter/report/node_status/health.hpp"

namespace fabricprobe {

// What many nodes say of themselves, put together. All text in it is safe to print.
struct FleetStatus {
  struct Answer {
    std::string host;
    Result<Json> status;  // as from /api/v1/status
  };

  // One thing to fix, with all the findings that follow from it.
  struct Cause {
    bool drains = false;
    std::string scope;  // port, host, switch, fleet, cable or link
    std::string reason;
    std::string summary;
    std::string next_step;
    std::vector<std::string> nodes;
    std::vector<Json> findings;
    double rate_left = 0;  // of the worst, as a share; 0 if it has no rate
  };

  size_t nodes = 0;
  EnumMap<HealthState, size_t> states;  // of those that answered
  std::vector<Cause> causes;            // the worst first
  // Each by why.
  using NodesByWhy = std::map<std::string, std::vector<std::string>>;
  NodesByWhy unreachable;
  NodesByWhy unknown;
  NodesByWhy paused;
  NodesByWhy unmeasured;  // have a port without any reading
  std::vector<std::string> left_in_service;

  static FleetStatus of(const std::vector<Answer>& answers);
  // As for one node: 1 for a confirmed fault; else 2 if any cannot tell; else 0.
  int exit_code() const;
};

// At most 24 lines.
std::string fleet_screen(const FleetStatus& fleet, size_t columns);
Json fleet_document(const FleetStatus& fleet);

}  // namespace fabricprobe
