#include <set>

#include "exporter/core/sweep/plan.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {

Result<std::vector<CabledPorts>> parse_pairs(std::string_view text, std::string_view source) {
  std::vector<std::vector<std::string>> entries;
  std::set<std::string> seen;
  for (const auto& word : words_of(text)) {
    auto& ports = entries.emplace_back();
    for (const auto name : split(word.text, ",")) {
      if (!seen.insert(ports.emplace_back(lower(printable(name)))).second) {
        return error("{}:{}: {} is listed twice", source, word.line, ports.back());
      }
    }
    if (ports.empty()) return error("{}:{}: a comma joins no ports", source, word.line);
    if (entries.size() % 2 == 0 && ports.size() != entries[entries.size() - 2].size()) {
      return error("{}:{}: '{}' has {} ports, and the entry that it pairs with has {}", source, word.line,
                   printable(word.text), ports.size(), entries[entries.size() - 2].size());
    }
  }
  if (entries.empty() || entries.size() % 2 != 0) {
    return error(
        "{}: {} entries do not pair off; write them like 'mlx5_0 mlx5_1 mlx5_2,mlx5_3 mlx5_4,mlx5_5'", source,
        entries.size());
  }
  std::vector<CabledPorts> pairs;
  for (size_t i = 0; i < entries.size(); i += 2) pairs.push_back({entries[i], entries[i + 1]});
  return pairs;
}

}  // namespace fabricprobe
