#include "probe/hardware/sysfs_files.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// sysfs gives an attribute whole in one read, of one page at most.
constexpr size_t kAttributeBytes = 4096;

// The contents, or errno. A relative `name` starts at the open folder `folder`.
std::expected<std::string, int> read_at(int folder, const char* name) {
  const int file = ::openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::unexpected(errno);
  std::array<char, kAttributeBytes> buffer;
  const ssize_t size = TEMP_FAILURE_RETRY(::read(file, buffer.data(), buffer.size()));
  const int cause = errno;
  ::close(file);
  if (size < 0) return std::unexpected(cause);
  return std::string(buffer.data(), size);
}

// ENODEV is what a file gives while its device is being removed.
bool means_absent(int cause) { return cause == ENOENT || cause == ENOTDIR || cause == ENODEV; }

std::vector<std::string> unsorted_names(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

}  // namespace

std::vector<std::string> list_folder(const std::filesystem::path& folder) {
  auto names = unsorted_names(folder);
  std::ranges::sort(names, natural_less);
  return names;
}

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

std::string link_name(const std::filesystem::path& link) {
  std::error_code ignored;
  return printable(std::filesystem::read_symlink(link, ignored).filename().native());
}

std::string read_bytes(const std::filesystem::path& path) {
  return read_at(AT_FDCWD, path.c_str()).value_or("");
}

std::map<int, std::string> read_table(const std::filesystem::path& folder) {
  // A table has up to 1,024 slots, so the long path to it is walked only once.
  const int handle = ::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (handle < 0) return {};
  std::map<int, std::string> table;
  for (const auto& name : unsorted_names(folder)) {
    const auto index = parse_number<int>(name);
    if (!index || *index < 0) continue;
    if (const auto text = read_at(handle, name.c_str())) table[*index] = printable(trim(*text));
  }
  ::close(handle);
  return table;
}

std::string SysfsFiles::text(const std::filesystem::path& path, OnFailure on_failure) {
  if (on_failure == OnFailure::back_off && is_backed_off(path)) return {};
  const auto contents = read_at(AT_FDCWD, path.c_str());
  if (contents) return printable(trim(*contents));
  if (on_failure != OnFailure::ignore && !means_absent(contents.error())) {
    ++errors_;
    note_failure(path, errno_text(contents.error()));
  }
  return {};
}

std::optional<uint64_t> SysfsFiles::counter(const std::filesystem::path& path) {
  const auto contents = text(path);
  const auto value = parse_number<uint64_t>(contents);
  if (!value && !contents.empty()) note_failure(path, fmt::format("'{}' is not a number", contents));
  return value;
}

void SysfsFiles::try_again(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = next_try_.find(path.native()); found != next_try_.end()) found->second = Time::min();
}

bool SysfsFiles::is_backed_off(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = next_try_.find(path.native());
  return found != next_try_.end() && Clock::now() < found->second;
}

void SysfsFiles::note_failure(const std::filesystem::path& path, std::string_view cause) {
  std::unique_lock lock(mutex_);
  const bool first_time = next_try_.insert_or_assign(path.native(), Clock::now() + back_off_).second;
  lock.unlock();
  if (first_time) spdlog::warn("cannot read {}: {}; its value is left out", printable(path.native()), cause);
}

}  // namespace fabricprobe
