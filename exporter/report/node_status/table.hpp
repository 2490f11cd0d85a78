#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "probe/base/names.hpp"
#include "probe/base/units.hpp"

namespace fabricprobe {

template <typename T>
std::string cell(const std::optional<T>& value) {
  if (!value) return {};
  if constexpr (NamedEnum<T>) {
    return std::string(name_of(*value));
  } else if constexpr (std::integral<T>) {
    return std::to_string(*value);
  } else {
    return to_string(*value);
  }
}

// Rows of cells as aligned text. An empty cell shows as "-".
inline std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()), 1);
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += fmt::format("{:{}}", row[i].empty() ? "-" : row[i], i + 1 < row.size() ? widths[i] + 2 : 1);
    }
    text += '\n';
  }
  return text;
}

}  // namespace fabricprobe
