#include "exporter/config/hosts/hostlist.hpp"

#include <cstdint>

#include "exporter/config/hosts/host_name.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

struct NumberRange {
  uint64_t first = 0;
  uint64_t last = 0;
  size_t width = 0;  // as in Slurm, that of the first number: 08-10 is padded and 8-10 is not
};

// Some text and the pair of brackets after it.
struct BracketGroup {
  std::string_view prefix;
  std::vector<NumberRange> ranges;
};

// One entry of a hostlist, counted but not yet expanded.
struct HostPattern {
  std::vector<BracketGroup> groups;
  std::string_view suffix;
  uint64_t count = 1;
};

// Few enough that no count overflows.
constexpr size_t kMaxRangeDigits = 18;

// Counts stop just past the limit, so that their sums and products stay small.
uint64_t capped_count(uint64_t count) { return std::min<uint64_t>(count, kMaxNodes + 1); }

Result<NumberRange> parse_number_range(std::string_view text) {
  const auto dash = text.find('-');
  const auto low = trim(text.substr(0, dash));
  const auto high = dash == std::string_view::npos ? low : trim(text.substr(dash + 1));
  if (std::max(low.size(), high.size()) > kMaxRangeDigits) {
    return error("'{}' is not a number of at most {} digits", printable(text, 80), kMaxRangeDigits);
  }
  const auto first = parse_number<uint64_t>(low);
  const auto last = parse_number<uint64_t>(high);
  if (!first || !last) return error("'{}' is not a number or a range like 01-16", printable(text));
  if (*first > *last) return error("the range {} runs backwards", printable(text));
  return NumberRange{*first, *last, low.size()};
}

Result<HostPattern> parse_host_pattern(std::string_view text) {
  if (standard_address(text)) return HostPattern{.suffix = text};
  HostPattern pattern;
  for (auto open = text.find_first_of("[]"); open != std::string_view::npos;
       open = text.find_first_of("[]")) {
    if (text[open] == ']') return error("']' has no '[' before it");
    const auto close = text.find_first_of("[]", open + 1);
    if (close == std::string_view::npos || text[close] == '[') return error("'[' is not closed");

    BracketGroup group{.prefix = text.substr(0, open)};
    uint64_t count = 0;
    for (const auto piece : split(text.substr(open + 1, close - open - 1), ",")) {
      const auto range = parse_number_range(piece);
      if (!range) return pass_on(range);
      count = capped_count(count + (range->last - range->first) + 1);
      group.ranges.push_back(*range);
    }
    if (count == 0) return error("the brackets are empty");
    pattern.count = capped_count(pattern.count * count);
    pattern.groups.push_back(std::move(group));
    text.remove_prefix(close + 1);
  }
  pattern.suffix = text;
  return pattern;
}

// Appends the hosts that begin with `stem`, which stands for the groups before `index`.
Result<void> expand_host_pattern(const HostPattern& pattern, size_t index, const std::string& stem,
                                 std::vector<std::string>& hosts) {
  // A stem that is too long already fails here, which bounds the recursion.
  if (index == pattern.groups.size() || stem.size() > kMaxNameLength + 1) {
    auto host = standard_host(stem + std::string(pattern.suffix));
    if (!host) return pass_on(host);
    hosts.push_back(std::move(*host));
    return {};
  }
  const auto& group = pattern.groups[index];
  for (const auto& range : group.ranges) {
    for (uint64_t number = range.first; number <= range.last; ++number) {
      const auto longer = fmt::format("{}{}{:0{}}", stem, group.prefix, number, range.width);
      if (auto done = expand_host_pattern(pattern, index + 1, longer, hosts); !done) return done;
    }
  }
  return {};
}

}  // namespace

std::vector<std::string_view> hostlist_entries(std::string_view text) {
  std::vector<std::string_view> entries;
  bool in_brackets = false;
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (in_brackets || (c != ',' && !kBlanks.contains(c))) continue;
    if (i > start) entries.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  if (start < text.size()) entries.push_back(text.substr(start));
  return entries;
}

Result<std::vector<std::string>> expand_hostlist(std::string_view text) {
  std::vector<HostPattern> patterns;
  uint64_t count = 0;
  for (const auto entry : hostlist_entries(text)) {
    auto pattern = parse_host_pattern(entry);
    if (!pattern) return error("in hostlist '{}': {}", printable(entry, 80), pattern.error());
    count += pattern->count;
    if (count > kMaxNodes) {
      return error("hostlist '{}' names more than the limit of {} nodes", printable(text, 80), kMaxNodes);
    }
    patterns.push_back(std::move(*pattern));
  }
  if (patterns.empty()) return error("the hostlist is empty");

  std::vector<std::string> hosts;
  hosts.reserve(count);
  for (const auto& pattern : patterns) {
    if (const auto done = expand_host_pattern(pattern, 0, "", hosts); !done) return pass_on(done);
  }
  return hosts;
}

}  // namespace fabricprobe
