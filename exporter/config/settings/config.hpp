#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/config/neighbors/neighbors_file.hpp"
#include "exporter/config/settings/rail_map.hpp"
#include "probe/base/operation.hpp"
#include "probe/base/units.hpp"
#include "probe/hardware/gpu_affinity.hpp"
#include "probe/hardware/port.hpp"
#include "probe/hardware/selector.hpp"

namespace fabricprobe {

// What can differ from port to port.
struct PortSettings {
  std::string rail;
  std::optional<Rate> expected_rate;
  std::optional<int> expected_mtu;
  std::optional<int> numa_node;
  int traffic_class = 0;
  int service_level = 0;
  std::optional<uint16_t> pkey;  // the low 15 bits
  GidRule gid;
  bool relaxed_ordering = true;
  bool ignore_virtual_functions = false;
  std::string gpu;  // as declared

  bool operator==(const PortSettings&) const = default;
};

// The `ports` section or one entry of `overrides`. It changes only what it sets.
struct PortRule {
  std::vector<std::string> nodes;  // empty for every node
  std::optional<Selector> devices;

  std::optional<Selector> select;
  std::optional<int> expected_count;
  RailMap rails;
  std::vector<std::function<void(PortSettings&)>> changes;

  template <typename Field, typename Value>
  void set(Field PortSettings::* field, Value value) {
    changes.emplace_back([field, value = std::move(value)](PortSettings& port) { port.*field = value; });
  }
  template <typename Field, typename Value>
  void set(Field GidRule::* field, Value value) {
    changes.emplace_back([field, value = std::move(value)](PortSettings& port) { port.gid.*field = value; });
  }
};

// The `ports` section as it applies to one node, with its overrides.
class PortsConfig {
 public:
  Selector select;
  std::optional<int> expected_count;
  std::vector<PortRule> rules;  // later ones win
  bool with_gpus = false;
  GpuPairing declared_gpus;  // from the affinity file

  PortSettings settings_for(const PortId& port) const;
};

struct ProbeConfig {
  std::vector<Operation> operations{Operation::write};
  std::vector<Memory> memory{Memory::host};
  Duration duration = 20ms;
  double pass_ratio = 0.9;
  double max_duty = 0.02;
  Duration quiet_period = 30s;
  bool cross_rail = false;
  bool spot_checks = false;
  Connection connection = Connection::direct;
  std::optional<size_t> queue_pairs;
  bool ece = true;
  // A new exporter knows nothing of the past, so it watches first: for longer than the gaps in a training
  // job's traffic, but not for a whole quiet period. Not a key of the file.
  Duration first_watch = 10s;
};

struct ListenAddress {
  std::string host;  // an IP address; empty for every address of both families
  uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};
// ":18520", "127.0.0.1:18520", "localhost:18520" or "[::1]:18520".
Result<ListenAddress> parse_listen_address(std::string_view text);

enum class LogLevel : uint8_t { debug, info, warning, error };
constexpr auto names_of(LogLevel) { return names("debug", "info", "warning", "error"); }

struct Config {
  bool has_entries = false;  // whether a file sets anything at all

  std::string node_name;
  // At most one of these three.
  std::vector<std::string> peers;
  std::filesystem::path peers_file;
  std::string peers_dns;

  std::filesystem::path key_file;
  std::filesystem::path topology_file;
  std::map<std::string, std::filesystem::path> rail_topology_files;
  std::filesystem::path cabling_file;
  std::filesystem::path neighbors_file = kUsualNeighborsFile;
  std::filesystem::path gpu_affinity_file;
  std::filesystem::path state_dir = "/var/lib/fabricprobe";
  std::filesystem::path sysfs_root = "/sys";
  LogLevel log_level = LogLevel::info;

  ListenAddress web_listen{.port = 18520};
  std::filesystem::path web_cert_file;
  std::filesystem::path web_key_file;
  std::filesystem::path web_basic_auth_file;
  uint16_t control_port = 18521;
  Selector control_interfaces;
  Duration slot = 5s;
  ProbeConfig probe;
  PortRule ports;
  std::vector<PortRule> overrides;

  // In place of all three ways to give them.
  void set_peers(std::vector<std::string> hosts) {
    peers = std::move(hosts);
    peers_file.clear();
    peers_dns.clear();
  }
  // With the overrides that name this node, as `node` or as `alias`.
  PortsConfig ports_for(std::string_view node, std::string_view alias = {}) const;
};

constexpr const char* kUsualConfigFile = "/etc/fabricprobe/config.yaml";

// Errors read "FILE:LINE: cause". Relative paths in the text are taken from the folder of `source`.
Result<Config> parse_config(std::string_view text, const std::filesystem::path& source);
Result<Config> read_config(const std::filesystem::path& path);
// The `state_dir` of a file that read_config refuses, if that much can be made out.
std::optional<std::filesystem::path> salvage_state_dir(const std::filesystem::path& path);

}  // namespace fabricprobe
