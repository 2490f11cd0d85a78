#pragma once

#include <functional>

#include "exporter/config/settings/keys.hpp"
#include "exporter/core/node/node.hpp"

namespace fabricprobe {

// Where the configuration comes from: a file, and flags that override it.
struct ConfigSource {
  std::filesystem::path file;  // empty for none
  std::function<Result<void>(Config&)> apply_flags;

  bool names_hosts = false;  // the flags do

  Result<Config> read() const;
};

// The configuration, with all that it points to. Loading it blocks.
struct Setup {
  Config config;
  std::vector<Key> keys;
  Topology topology;
  std::map<std::string, Topology> rail_topologies;
  CablingPlan cabling;
  GpuPairing declared_gpus;
  Membership membership;
  std::string label;

  enum class KeyUse : uint8_t { cluster, none };
  static Result<Setup> load(Config config, std::vector<std::string> dns_peers = {},
                            KeyUse key_use = KeyUse::cluster);
  // The same from `source`, with one look-up of peers_dns.
  static Result<Setup> load_for_command(const ConfigSource& source, KeyUse key_use);
  NodeSettings node_settings() const;
  // What is odd, though it does not stop the exporter.
  std::vector<std::string> warnings() const;
};

// From `gpu_affinity_file`.
Result<GpuPairing> read_declared_gpus(const Config& config);
// From `peers`, `peers_file` or one look-up of `peers_dns`.
Result<std::vector<std::string>> find_peers(const Config& config);
// From `peers_dns`: its addresses, sorted.
Result<std::vector<std::string>> look_up_peers(const std::string& name);
bool fills_a_dns_answer(const std::vector<std::string>& addresses);

// This node's overrides as the exporter would take them, without the files that only the exporter needs.
// Reads the list of peers only if an override names nodes. An error is one of that list.
Result<PortsConfig> find_own_ports(const Config& config);

// Changes whenever one of the files behind `config` does.
std::string fingerprint(const ConfigSource& source, const Config& config);

}  // namespace fabricprobe
