#include "exporter/core/sweep/check_results.hpp"

namespace fabricprobe {

int CheckResults::exit_code() const {
  const auto is_bad = [](const Suspect& cable) { return !cable.fault.warning; };
  if (!suspects.empty() || std::ranges::any_of(cables, is_bad) || std::ranges::any_of(links, &Link::failed))
    return 1;
  const bool all_answered = std::ranges::all_of(
      hosts, [](const Host& host) { return host.unreachable.empty() && !host.none_chosen; });
  return interrupted || links.empty() || !all_answered || std::ranges::any_of(links, &Link::unmeasured) ? 2
                                                                                                        : 0;
}

}  // namespace fabricprobe
