#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "probe/hardware/counters.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

// The files in which one port's driver keeps its counters. They are looked for once, so that polling
// opens only files that exist.
class CounterFiles {
 public:
  // A port with no counters.
  CounterFiles() = default;
  // Hardware RDMA bypasses the netdev's statistics, which then show other traffic only. That of a software
  // device is in them.
  CounterFiles(const std::filesystem::path& port_folder,
               const std::optional<std::filesystem::path>& netdev_folder, bool in_software);

  Counters counters(SysfsFiles& files) const;
  std::optional<Traffic> traffic(SysfsFiles& files) const;

 private:
  struct Source {
    std::filesystem::path path;
    uint64_t ceiling = 0;
  };
  // The files of each direction add up.
  struct TrafficSource {
    std::vector<Source> transmitted;
    std::vector<Source> received;
    uint64_t bytes_per_count = 1;
  };

  static std::optional<CounterValue> read(SysfsFiles& files, const Source& source);
  static std::optional<uint64_t> sum(SysfsFiles& files, const std::vector<Source>& sources);

  static std::optional<Traffic> read(SysfsFiles& files, const TrafficSource& source);
  void add_unknown_driver(const std::filesystem::path& port_folder);

  TrafficSource netdev_;
  // Both with the best source first.
  EnumMap<Counter, std::vector<Source>> counters_;
  std::vector<TrafficSource> traffic_;
};

}  // namespace fabricprobe
