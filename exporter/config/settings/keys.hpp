#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

// The cluster key: 32 random bytes, kept in its file as one line of hex.
struct Key {
  std::array<uint8_t, 32> bytes{};

  static Key generate();
  std::string hex() const;
  // Names the key, on the wire and in logs, without giving it away.
  std::string id() const;
  bool operator==(const Key&) const = default;
};

// One key, or two during a rotation.
Result<std::vector<Key>> parse_keys(std::string_view text, std::string_view source);
Result<std::vector<Key>> read_key_file(const std::filesystem::path& path);
// Mode 0600. Never overwrites.
Result<void> write_new_key_file(const std::filesystem::path& path);

}  // namespace fabricprobe
