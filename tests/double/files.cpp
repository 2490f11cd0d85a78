#include "files.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace verbs_double {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

std::string read_text(const std::string& path) {
  const auto file = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file < 0) return {};
  std::string text;
  std::array<char, 4096> block;
  for (auto size = std::ssize(block); size == std::ssize(block);) {
    size = ::read(file, block.data(), block.size());
    if (size > 0) text.append(block.data(), size);
  }
  ::close(file);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

double read_number(const std::string& path) { return std::strtod(read_text(path).c_str(), nullptr); }

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::string_view Settings::text(std::string_view name) const {
  const auto line = lines_.rfind('\n' + std::string(name) + '=');
  if (line == std::string::npos) return {};
  const auto rest = std::string_view(lines_).substr(line + name.size() + 2);
  return rest.substr(0, rest.find('\n'));
}

double Settings::number(std::string_view name, double fallback) const {
  const std::string value(text(name));
  return value.empty() ? fallback : std::strtod(value.c_str(), nullptr);
}

bool Settings::lists(std::string_view name, std::string_view word) const {
  for (auto rest = text(name); !rest.empty();) {
    const auto first = rest.substr(0, rest.find(' '));
    if (first == word) return true;
    rest.remove_prefix(std::min(first.size() + 1, rest.size()));
  }
  return false;
}

}  // namespace verbs_double
