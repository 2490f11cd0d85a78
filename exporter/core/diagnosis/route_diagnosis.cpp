#include "exporter/core/diagnosis/route_diagnosis.hpp"

namespace fabricprobe {

void RouteDiagnosis::observe(const ProbeResult& result, Time now) {
  if (!is_first_attempt(result.purpose) || !result.has(Reason::congestion)) return;
  const auto& [mine, theirs] = result.ends.items;
  const LinkKey link{mine.port, theirs.node, theirs.port, result.transfer};
  const auto has_this_port = [&](const Case& route) { return route.inquiry.link().port == link.port; };
  // A GPU would take a second to start for each burst.
  if (link.transfer->memory != Memory::host || links_.has_fault(link) ||
      std::ranges::any_of(cases_, has_this_port))
    return;
  if (!advance(cases_.emplace_back(Case{RouteInquiry(link, result)}), now)) cases_.pop_back();
}

bool RouteDiagnosis::advance(Case& route, Time now) {
  const auto& link = route.inquiry.link();
  std::vector<PortId> siblings;
  for (const auto& port : ports_) {
    if (port.can_transfer && port.id != link.port) siblings.push_back(port.id);
  }
  auto next = route.inquiry.next(context_, siblings);
  if (const auto* blame = std::get_if<Blame>(&next)) links_.blame(link, route.inquiry.failure(), *blame, now);
  auto* step = std::get_if<Step>(&next);
  if (step != nullptr) route.pending.plan(std::move(*step), now);
  return step != nullptr;
}

void RouteDiagnosis::launch(Time now, uint64_t& last_id, std::vector<Task>& tasks) {
  for (auto& route : cases_) {
    if (auto task = route.pending.launch(now, last_id)) tasks.push_back(std::move(*task));
  }
}

void RouteDiagnosis::task_done(uint64_t id, const ProbeResult* result, Time now) {
  for (auto route = cases_.begin(); route != cases_.end(); ++route) {
    if (!route->pending.returns(id)) continue;
    route->inquiry.record(result);
    const auto& link = route->inquiry.link();
    const bool is_gone = !context_.membership.cluster->members().find(link.peer) ||
                         !std::ranges::contains(ports_, link.port, &PortSituation::id);
    if (is_gone || !advance(*route, now)) cases_.erase(route);
    return;
  }
}

Time RouteDiagnosis::next_due() const {
  auto due = Time::max();
  for (const auto& route : cases_) due = std::min(due, route.pending.due());
  return due;
}

}  // namespace fabricprobe
