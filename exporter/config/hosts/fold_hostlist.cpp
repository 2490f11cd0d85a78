#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "exporter/config/hosts/hostlist.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// A name, cut around its last number.
struct NumberedName {
  std::string_view before;
  std::string_view digits;
  std::string_view after;

  static NumberedName of(std::string_view name) {
    constexpr std::string_view kDigits = "0123456789";
    const auto last = name.find_last_of(kDigits);
    if (last == std::string_view::npos || name.contains(':')) return {name};
    const auto first = name.find_last_not_of(kDigits, last) + 1;
    return {name.substr(0, first), name.substr(first, last + 1 - first), name.substr(last + 1)};
  }
};

bool differ_in_number(const NumberedName& a, const NumberedName& b) {
  return !a.digits.empty() && !b.digits.empty() && a.before == b.before && a.after == b.after;
}

bool are_consecutive(const NumberedName& a, const NumberedName& b) {
  const auto number = parse_number<uint32_t>(a.digits);
  return number && fmt::format("{:0{}}", *number + 1, a.digits.size()) == b.digits;
}

}  // namespace

std::string fold_hostlist(std::vector<std::string> hosts) {
  std::ranges::sort(hosts, natural_less);
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  const auto names = hosts | std::views::transform(NumberedName::of) | std::ranges::to<std::vector>();
  std::vector<std::string> entries;
  for (const auto& family : names | std::views::chunk_by(differ_in_number)) {
    std::vector<std::string> ranges;
    for (const auto& run : family | std::views::chunk_by(are_consecutive))
      ranges.push_back(run.size() == 1 ? std::string(run.front().digits)
                                       : fmt::format("{}-{}", run.front().digits, run.back().digits));
    entries.push_back(fmt::format(fmt::runtime(family.size() == 1 ? "{}{}{}" : "{}[{}]{}"),
                                  family.front().before, fmt::join(ranges, ","), family.front().after));
  }
  return fmt::format("{}", fmt::join(entries, ","));
}

}  // namespace fabricprobe
