#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fabricprobe {

// Thrown while a configuration is read, and turned into a Result by parse_config.
struct ConfigError : std::runtime_error {
  ConfigError(size_t line_number, const std::string& cause) : std::runtime_error(cause), line(line_number) {}
  size_t line;
};

struct YamlValue {
  enum class Kind : uint8_t { empty, scalar, list, map };

  Kind kind = Kind::empty;
  size_t line = 1;                  // of the key, if there is one
  std::string key;                  // of an entry of a map, in lower case
  std::string text;                 // of a scalar, trimmed
  std::vector<YamlValue> children;  // the items of a list or the entries of a map

  const YamlValue* find(std::string_view child_key) const;
};

// The one document in `text`, with aliases and merge keys resolved, of bounded size and without repeated
// keys. Throws ConfigError.
YamlValue parse_yaml(std::string_view text);

}  // namespace fabricprobe
