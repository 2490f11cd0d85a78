#pragma once

#include "exporter/host/setup/setup.hpp"

// The commands that print something and end. Each gives its exit code, or an error, which exits with 2.

namespace fabricprobe {

enum class Format : uint8_t { table, json };
constexpr auto names_of(Format) { return names("table", "json"); }

Result<int> check_config(const ConfigSource& source);
Result<int> show_schedule(const ConfigSource& source, Format format);
Result<int> show_ports(const ConfigSource& source, Format format);
Result<int> show_pairing(const std::filesystem::path& hwloc_xml, Format format);
Result<int> test_gpus(Format format);
Result<int> make_key(const std::filesystem::path& file);
// Without a length, resumes.
Result<int> set_pause(const ConfigSource& source, std::optional<Duration> length, const std::string& reason);
Result<int> set_fleet_pause(const ConfigSource& source, std::optional<Duration> length,
                            const std::string& reason);

struct StatusRequest {
  std::optional<Duration> probe_time;  // the exporter measures first, for at most that long
  std::string left_in_service;         // "yes" or "no", to tell the exporter
  bool lists_faults = false;
};
Result<int> show_status(const ConfigSource& source, const StatusRequest& asked, Format format);

struct WebLogin {
  std::string ca_file;
  std::string user;
  std::string password_file;
};
Result<int> show_fleet_status(const ConfigSource& source, const WebLogin& login, Format format);

struct PostMortem {
  std::string grafana;
  std::string cluster;
  std::string from;
  std::string to;
};
Result<int> show_post_mortem_link(const ConfigSource& source, const PostMortem& job);
Result<int> run_doctor(const ConfigSource& source);

}  // namespace fabricprobe
