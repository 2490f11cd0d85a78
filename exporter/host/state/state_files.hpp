#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "exporter/core/messages/dated_fault.hpp"
#include "exporter/core/node/stored_state.hpp"

namespace fabricprobe {

// What outlasts a restart. Each file has a format version, and is replaced in one step.

struct Pause {
  WallTime until;
  std::string reason;
};

// Each has a file of its own, so that a resume over the network cannot lift a pause that was set on the node.
enum class PauseSource : uint8_t { local, remote };
constexpr auto names_of(PauseSource) { return names("local", "remote"); }

inline std::filesystem::path status_socket(const std::filesystem::path& state_dir) {
  return state_dir / "status.sock";
}
inline std::filesystem::path faults_file(const std::filesystem::path& state_dir) {
  return state_dir / "faults.json";
}

// A file that does not exist holds nothing.
Result<std::optional<Pause>> read_pause(const std::filesystem::path& state_dir,
                                        PauseSource source = PauseSource::local);
Result<void> write_pause(const std::filesystem::path& state_dir, const std::optional<Pause>& pause,
                         PauseSource source = PauseSource::local);

// From a second copy if the file is damaged. In doubt if the last write did not finish.
Result<StoredState> read_faults(const std::filesystem::path& state_dir, const Now& now);
Result<void> write_faults(const std::filesystem::path& state_dir, const StoredState& state, const Now& now);

// Deletes what writers that were killed have left.
void remove_drafts(const std::filesystem::path& state_dir);

}  // namespace fabricprobe
