#pragma once

#include <string>
#include <utility>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

// An input, and what is expected of it.
using TextCases = std::vector<std::pair<std::string, std::string>>;

// The hosts with blanks between them, or the error.
inline std::string outcome(const Result<std::vector<std::string>>& hosts) {
  if (!hosts) return hosts.error();
  std::string text;
  for (const auto& host : *hosts) text += (text.empty() ? "" : " ") + host;
  return text;
}

}  // namespace fabricprobe
