#pragma once

#include <CLI/CLI.hpp>

#include "exporter/host/setup/setup.hpp"

namespace fabricprobe {

// The flags that stand in for keys of the configuration file.
class ConfigFlags {
 public:
  void add_file(CLI::App& command);
  void add_hosts(CLI::App& command, const std::string& name);
  // The same, or all the peers. Without either, the command is about this node.
  void add_fleet(CLI::App& command);
  bool means_fleet() const { return all_ || !hosts_.empty() || !peers_file_.empty(); }
  void add_key(CLI::App& command);
  void add_identity(CLI::App& command);
  void add_sysfs_root(CLI::App& command);
  void add_state_dir(CLI::App& command);
  void add_gpu_affinity(CLI::App& command);
  void add_serving(CLI::App& command);

  ConfigSource source() const;

 private:
  Result<void> apply(Config& config) const;

  std::string file_;
  std::vector<std::string> hosts_;
  std::string peers_file_;
  bool all_ = false;
  std::string key_file_;
  std::string node_name_;
  std::string sysfs_root_;
  std::string state_dir_;
  std::string gpu_affinity_file_;
  std::string listen_;
  std::string log_level_;
};

// Lets CLI11 check an option against an enum's names.
template <NamedEnum E>
CLI::Validator one_of() {
  return CLI::IsMember(std::vector<std::string>(kNames<E>.begin(), kNames<E>.end()), CLI::ignore_case);
}

}  // namespace fabricprobe
