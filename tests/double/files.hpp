// Reads the text files that describe a fleet. These reads bypass the hooks of sysfs.cpp.
#pragma once

#include <string>
#include <string_view>

namespace verbs_double {

// Empty if the variable is not set.
std::string_view environment(const char* name);

// Without its last newline. Empty if the file is missing.
std::string read_text(const std::string& path);

// The decimal or hexadecimal number that the file starts with, or 0.
double read_number(const std::string& path);

bool exists(const std::string& path);

// A file of NAME=VALUE lines. If a name comes twice, the later line counts.
class Settings {
 public:
  Settings() = default;
  explicit Settings(const std::string& path) : lines_('\n' + read_text(path) + '\n') {}

  std::string_view text(std::string_view name) const;
  double number(std::string_view name, double fallback = 0) const;
  // Whether the value, a list of words, has this one.
  bool lists(std::string_view name, std::string_view word) const;

 private:
  std::string lines_;
};

}  // namespace verbs_double
