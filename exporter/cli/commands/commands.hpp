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
// With a time, the exporter measures first, for at most that long.
Result<int> show_status(const ConfigSource& source, std::optional<Duration> probe_time, Format format);
Result<int> run_doctor(const ConfigSource& source);

}  // namespace fabricprobe
