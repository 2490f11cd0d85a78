#pragma once

#include <filesystem>

#include "exporter/diagnosis/fault.hpp"

// What outlasts a restart. Each file has a format version, and is replaced in one step.

namespace fabricprobe {

// The same instant on both clocks: decisions use the steady one, and people and files the wall clock.
struct Now {
  Time steady = Clock::now();
  WallTime wall = std::chrono::system_clock::now();

  WallTime to_wall(Time time) const { return wall + (time - steady); }
  double unix_seconds(Time time) const { return to_seconds(to_wall(time).time_since_epoch()); }
};

struct Pause {
  WallTime until;
  std::string reason;
};

inline std::filesystem::path status_socket(const std::filesystem::path& state_dir) {
  return state_dir / "status.sock";
}

// A file that does not exist holds nothing.
Result<std::optional<Pause>> read_pause(const std::filesystem::path& state_dir);
Result<void> write_pause(const std::filesystem::path& state_dir, const std::optional<Pause>& pause);

Result<std::vector<Fault>> read_faults(const std::filesystem::path& state_dir, const Now& now);
Result<void> write_faults(const std::filesystem::path& state_dir, const std::vector<Fault>& faults,
                          const Now& now);

}  // namespace fabricprobe
