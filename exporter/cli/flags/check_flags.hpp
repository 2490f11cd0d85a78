#pragma once

#include "exporter/check/check.hpp"
#include "exporter/cli/flags/config_flags.hpp"

namespace fabricprobe {

// The flags of `check`.
class CheckFlags {
 public:
  void add_to(CLI::App& command);
  Result<void> run(ConfigSource source, std::string command);

 private:
  void add_launching(CLI::App& command);
  void add_shape(CLI::App& command);
  void add_tuning(CLI::App& command);
  Result<void> choose_launcher();
  Result<void> choose_presentation();

  CheckOptions options_;
  Launch launch_;
  bool ssh_ = false;
  bool srun_ = false;
  std::string ssh_command_ = "ssh";
  std::vector<std::string> ssh_options_;
  std::string launcher_;
  std::vector<std::string> outputs_;
  std::vector<Operation> operations_;
  std::vector<Memory> memories_;
  bool latency_only_ = false;
};

}  // namespace fabricprobe
