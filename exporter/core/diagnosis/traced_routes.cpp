#include "exporter/core/diagnosis/traced_routes.hpp"

#include <cmath>

namespace fabricprobe {
namespace {

// The logarithm of the chance of these results, if a part is bad that the routes with `takes_it` have. It
// fails them all, or only some if it is one of two or four parallel links.
double fit(std::span<const TracedRoute> routes, auto takes_it) {
  const double stray = std::ranges::any_of(routes, &TracedRoute::congested)
                           ? kThresholds.stray_failures_beside_jobs
                           : kThresholds.stray_failures;
  double best = -HUGE_VAL;
  for (const double share : {0.99, 0.5, 0.25}) {
    double sum = 0;
    for (const auto& route : routes) {
      const double fails = takes_it(route) ? share + (1 - share) * stray : stray;
      if (route.passed || route.fails()) sum += std::log(route.passed ? 1 - fails : fails);
    }
    best = std::max(best, sum);
  }
  return best;
}

}  // namespace

bool TracedRoute::shares(const TracedRoute& other, size_t hop) const {
  // Some switches answer from whichever port their answer leaves by. One peer still has one last switch.
  const bool same_last_switch = hop + 1 == other.hops.size() && link.peer == other.link.peer;
  for (size_t i = 1; i < hops.size(); ++i) {
    if (hops[i - 1] == other.hops[hop - 1] &&
        (hops[i] == other.hops[hop] || (same_last_switch && i + 1 == hops.size())))
      return true;
  }
  return false;
}

std::optional<size_t> failing_hop(std::span<const TracedRoute> routes) {
  const auto& first = routes.front();
  // The first was chosen for failing, and so is no sample.
  const auto samples = routes.subspan(1);
  const auto to_same_peer = [&](const TracedRoute& route) { return route.link.peer == first.link.peer; };
  // Hop 0 stands for the ports at either end, and for chance.
  std::vector<std::pair<double, size_t>> fits{
      {std::max({fit(samples, to_same_peer), fit(samples, [](const TracedRoute&) { return true; }),
                 fit(samples, [](const TracedRoute&) { return false; })}),
       0}};
  for (size_t hop = 1; hop < first.hops.size(); ++hop) {
    if (first.hops[hop - 1].empty() && first.hops[hop].empty()) continue;
    fits.emplace_back(fit(samples, [&](const TracedRoute& route) { return route.shares(first, hop); }), hop);
  }
  std::ranges::sort(fits, std::greater());
  const auto goes_around = [&](const TracedRoute& route) { return route.passed && to_same_peer(route); };
  if (fits[0].second == 0 || fits[0].first - fits[1].first < std::log(kThresholds.odds_to_name_cable) ||
      std::ranges::none_of(samples, goes_around))
    return std::nullopt;
  return fits[0].second;
}

}  // namespace fabricprobe
