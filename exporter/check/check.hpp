#pragma once

#include "exporter/check/launch.hpp"
#include "exporter/check/sweeper/sweeper.hpp"
#include "exporter/core/sweep/plan.hpp"
#include "exporter/host/setup/setup.hpp"
#include "exporter/report/check_report/present.hpp"

namespace fabricprobe {

struct CheckOptions : SweepOptions {
  std::vector<std::string> known_good;
  Selector devices;
  std::optional<Launch> launch;  // without one, the hosts' exporters do the work
  Presentation presentation;
  std::vector<std::pair<std::string, ReportFormat>> files;  // that get the report too
  std::string command;
};

// Sweeps the configuration's peers, prints the findings and ends the process with their exit code.
// Returns only if it cannot begin.
Result<void> run_check(const ConfigSource& source, const CheckOptions& options);

}  // namespace fabricprobe
