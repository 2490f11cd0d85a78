#include "exporter/config/settings/key_hint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace fabricprobe {
namespace {

// Longer than any key, and short enough that comparing a stray paragraph costs nothing.
constexpr size_t kLongestComparedKey = 64;
// A key of another section is suggested only for what could be a slip of the finger.
constexpr size_t kTypoDistance = 2;

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

struct KeyCandidate {
  std::string_view section;
  std::string_view key;
  size_t distance = SIZE_MAX;
};

KeyCandidate compare_with_known(std::string_view written, std::string_view known) {
  const auto dot = known.rfind('.');
  const auto key = known.substr(dot + 1);  // npos + 1 is the start
  // The full name counts too, for those who write "probe.duration" as one key.
  auto distance = std::min(edit_distance(written, key), edit_distance(written, known));
  // "mtu" is as few edits from "gpu" as a typo is, but has little of it left.
  if (2 * distance > key.size()) distance += kTypoDistance;
  // "rate" is far from "expected_rate" by edits, but is what was meant.
  if (written.size() >= 3 && key.contains(written)) {
    distance = std::min(distance, kTypoDistance + 1);
  }
  return {known.substr(0, dot == std::string_view::npos ? 0 : dot), key, distance};
}

}  // namespace

std::string hint_for_key(std::string_view key, std::string_view section, std::span<const std::string> known) {
  if (key.contains(':')) return "put a space after the colon, or quote the value";
  KeyCandidate here;
  KeyCandidate elsewhere;
  for (const auto& name : known) {
    const auto candidate = compare_with_known(key.substr(0, kLongestComparedKey), name);
    auto& best = candidate.section == section ? here : elsewhere;
    if (candidate.distance < best.distance) best = candidate;
  }
  if (elsewhere.distance > kTypoDistance || elsewhere.distance >= here.distance) {
    return fmt::format("the nearest known key is '{}'", here.key);
  }
  if (elsewhere.section.empty()) return fmt::format("'{}' belongs at the top level", elsewhere.key);
  return fmt::format("'{}' belongs under '{}'", elsewhere.key, elsewhere.section);
}

}  // namespace fabricprobe
