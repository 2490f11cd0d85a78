#pragma once

#include <string>
#include <vector>

#include "exporter/config/settings/keys.hpp"
#include "probe/base/operation.hpp"
#include "probe/base/units.hpp"
#include "probe/hardware/gpu_affinity.hpp"

// An agent is a prober that does only what it is told, over its standard input and output:
//   agent: "ready"
//   check: the orders, on one line
//   check: a Measure on one line, and the agent a Measured, again and again
// It ends when its input does, or when not even an empty line has come for a while.

namespace fabricprobe {

constexpr Duration kHeartbeat = 5s;

struct AgentOrders {
  Key key;  // for this check only
  std::string name;
  std::vector<std::string> hosts;
  std::string configuration;  // the text of the file
  std::filesystem::path sysfs_root;
  std::filesystem::path state_dir;  // of the host's exporter; empty to go by the host's own configuration
  bool force = false;
  std::optional<Connection> connection;
  bool with_gpus = false;
  GpuPairing declared_gpus;

  std::string to_line() const;
};

// A temporary agent runs from a copy, which it deletes. Returns only on an error.
Result<void> run_agent(bool temporary);

}  // namespace fabricprobe
