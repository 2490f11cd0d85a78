#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probe/base/units.hpp"

namespace fabricprobe {

// In natural order. Empty if the folder is missing or unreadable.
std::vector<std::string> list_folder(const std::filesystem::path& folder);
// Also true of a link that dangles.
bool is_present(const std::filesystem::path& path);
// The last part of a link's target. Empty if it is no link.
std::string link_name(const std::filesystem::path& link);
// The first bytes of a binary file. Empty on any failure.
std::string read_bytes(const std::filesystem::path& path);
// The readable files of a folder whose names are indexes, such as gids/.
std::map<int, std::string> read_table(const std::filesystem::path& folder);

// Reads attribute files, and keeps track of those that fail. Safe to call from several threads.
class SysfsFiles {
 public:
  enum class OnFailure : uint8_t {
    back_off,  // count it, log it once and leave the file alone: each try may be a failing firmware command
    retry,     // count it and log it once
    ignore,    // the file fails in normal use
  };

  explicit SysfsFiles(Duration back_off = 5min) : back_off_(back_off) {}

  // Trimmed and printable. Empty if the file is missing, fails or is being left alone.
  std::string text(const std::filesystem::path& path, OnFailure on_failure = OnFailure::back_off);
  // Backs off from a file that holds no number too, since old kernels print "N/A (no PMA)" for a failure.
  std::optional<uint64_t> counter(const std::filesystem::path& path);
  // Ends the back-off of a file whose cause of failure may be gone.
  void try_again(const std::filesystem::path& path);

  uint64_t errors() const { return errors_; }

 private:
  bool is_backed_off(const std::filesystem::path& path);
  void note_failure(const std::filesystem::path& path, std::string_view cause);

  const Duration back_off_;
  std::atomic<uint64_t> errors_ = 0;
  std::mutex mutex_;
  std::map<std::string, Time> next_try_;  // of every file that ever failed
};

}  // namespace fabricprobe
