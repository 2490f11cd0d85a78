#include "exporter/core/diagnosis/cable_inquiry.hpp"

#include <set>

#include "exporter/core/diagnosis/link_inquiry.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kRoutesWatched = 6;
// A lossy cable lets a probe pass now and then. A parallel link lets its labels pass every time.
constexpr int kPassesOfAParallelLink = 4;

// Whether the way to the peer failed. Nothing if the probe does not tell.
std::optional<bool> fails_outward(const ProbeResult& result) {
  if (result.skipped() || (result.transfer && !result.reached)) return std::nullopt;
  // A NIC that recovers quickly can reach the mark over a lossy cable.
  if (result.resent && !result.congested && !result.beside_job) return true;
  return result.failed() && (result.transfer || result.light_direction != Direction::receive);
}

// What the failing routes through one hop have read between them.
struct Lows {
  size_t count = 0;
  size_t resent = 0;
  bool congested = false;
  std::vector<float> ratios;

  void add(const TracedRoute& route) {
    count += route.lows;
    resent += route.resent;
    congested |= route.congested;
    ratios.append_range(route.ratios);
  }
  double share(size_t part) const { return static_cast<double>(part) / static_cast<double>(count); }
  double best() const { return ratios.empty() ? 0 : std::ranges::max(ratios); }
  double share_at_ceiling() const {
    const auto near_the_top = best() * (1 - kThresholds.near_the_mark);
    return share(std::ranges::count_if(ratios, [&](float ratio) { return ratio >= near_the_top; }));
  }
  bool lossy() const { return share(resent) >= kThresholds.share_with_resends; }
};

}  // namespace

Task cable_check(const LinkKey& link, uint32_t flow_label, const std::string& self,
                 std::optional<TracePlan> trace) {
  auto task = repeat_of(link, flow_label, self);
  task.purpose = Purpose::cable_check;
  if (link.peer_port.device.empty()) task.responder_port.reset();
  task.single_route = true;
  task.trace = std::move(trace);
  return task;
}

CableInquiry::CableInquiry(const ProbeResult& failure, Time now) : failure_(failure), began_(now) {
  const auto& [mine, theirs] = failure.ends.items;
  // A WRITE's data goes the way that this node can trace.
  const auto transfer = failure.reached ? std::optional(TransferKind()) : std::nullopt;
  routes_.push_back({{mine.port, theirs.node, theirs.port, transfer}, failure.flow_label});
}

bool CableInquiry::explains(const CableInquiry& other) const {
  return fault_ && other.routes_.front().shares(routes_.front(), hop_);
}

std::optional<Step> CableInquiry::next(InquiryContext& context, Time now) {
  const auto& first = routes_.front();
  if (phase_ == Phase::ended) return std::nullopt;
  if (phase_ == Phase::trace)
    return Step{cable_check(first.link, first.flow_label, context.membership.name, TracePlan())};
  if (const auto route = std::exchange(untried_, std::nullopt)) return probe(*route, 0s, context);
  return phase_ == Phase::compare ? next_in_compare(context, now) : next_in_watch(context, now);
}

Step CableInquiry::probe(size_t route, Duration delay, const InquiryContext& context) {
  probing_ = route;
  return {cable_check(routes_[route].link, routes_[route].flow_label, context.membership.name), delay};
}

std::optional<Step> CableInquiry::next_in_compare(InquiryContext& context, Time now) {
  const auto hop = failing_hop(routes_);
  const auto fault = hop ? fault_at(*hop, context, now) : std::nullopt;
  const auto may_be_luck = [&](const TracedRoute& route) {
    return route.passed && route.lows == 0 && route.passes < kPassesOfAParallelLink &&
           route.shares(routes_.front(), *hop);
  };
  if (fault && skips_ == 0) {
    if (const auto lucky = std::ranges::find_if(routes_, may_be_luck); lucky != routes_.end())
      return probe(lucky - routes_.begin(), 0s, context);
  }
  fault_ = fault;
  if (fault_) {
    hop_ = *hop;
    const auto first = routes_.front();
    std::erase_if(routes_,
                  [&](const TracedRoute& route) { return !route.fails() || !route.shares(first, hop_); });
    routes_.resize(std::min(routes_.size(), kRoutesWatched));
    last_failure_ = now;
    phase_ = Phase::watch;
    return next_in_watch(context, now);
  }
  if (now > began_ + 2 * kThresholds.slots_to_outlast_jobs * std::max<Duration>(context.slot, 5s) ||
      skips_ > 2 * kThresholds.most_skips || (!hop && routes_.size() >= kThresholds.most_routes))
    return std::nullopt;
  if (!hop && now >= next_trace_ && routes_.front().fails()) return trace_another_route(context);
  // A route that jobs hold back passes in one of their gaps, so each gets its turns until the end.
  const auto turns = [](const TracedRoute& route) {
    return std::pair(route.passed, route.lows + 16 * route.misses);
  };
  return probe(std::ranges::min_element(routes_, {}, turns) - routes_.begin(), context.jitter() / 2, context);
}

// In turn: any route to the same peer, the same route on another label, and for each hop on the way up a
// route through it to some other peer. The way down follows from the peer.
Step CableInquiry::trace_another_route(InquiryContext& context) {
  const auto& first = routes_.front();
  const auto top = std::max<size_t>((first.hops.size() - 1) / 2, 1);
  const auto turn = experiments_ % (top + 2);
  const auto hop = turn == 1 ? top : std::max<size_t>(turn, 1) - 1;
  auto link = first.link;
  if (const auto& membership = context.membership; turn >= 2) {
    link.peer =
        membership.cluster
            ->members()[membership.cluster->nearness().outward(*membership.index, context.random.next())];
    link.peer_port = {};
  }
  probing_.reset();
  return {cable_check(link, context.fresh_label(), context.membership.name, TracePlan{hop, first.hops[hop]}),
          skips_ > 0 ? context.jitter() / 8 : 0s};
}

// If routing moves the labels off a cable that is still bad, other labels will find it again.
std::optional<Step> CableInquiry::next_in_watch(InquiryContext& context, Time now) {
  if (passes_ >= kThresholds.passes_to_clear ||
      now > last_failure_ + kThresholds.cable_memory_slots * context.slot)
    return std::nullopt;
  return probe((probing_.value_or(0) + 1) % routes_.size(),
               context.jitter() + (passes_ > 0 || skips_ > 0 ? 0s : context.slot), context);
}

void CableInquiry::record(const ProbeResult* result, Time now) {
  ++skips_;
  if (probing_) return record_probe(result, now);
  record_trace(result, now);
}

void CableInquiry::record_trace(const ProbeResult* result, Time now) {
  const bool traced = result != nullptr && result->hops.size() >= 2;
  if (!traced && phase_ == Phase::trace) phase_ = Phase::ended;
  if (!traced) return;
  next_trace_ = now + kTraceInterval;
  const auto& [mine, theirs] = result->ends.items;
  TracedRoute route{{mine.port, theirs.node, theirs.port, routes_.front().link.transfer},
                    result->flow_label,
                    result->hops,
                    theirs.gateway};
  // Another peer under the same leaf has the same route, which tells no hop from another.
  if (route.link.peer != routes_.front().link.peer && route.hops == routes_.front().hops &&
      !route.hops.back().empty())
    return;
  skips_ = 0;
  if (std::exchange(phase_, Phase::compare) == Phase::trace) {
    routes_.clear();
  } else {
    ++experiments_;
  }
  untried_ = routes_.size();
  routes_.push_back(std::move(route));
}

void CableInquiry::record_probe(const ProbeResult* result, Time now) {
  const auto low = result == nullptr ? std::nullopt : fails_outward(*result);
  if (!low) {
    ++routes_[*probing_].misses;
    return;
  }
  skips_ = 0;
  if (phase_ == Phase::watch) {
    // Jobs may be all that holds a repaired cable back.
    const bool may_be_jobs = result->congested && passes_ > 0;
    if (!*low || !may_be_jobs) passes_ = *low ? 0 : passes_ + 1;
    if (passes_ == 0) last_failure_ = now;
    return;
  }
  auto& route = routes_[*probing_];
  route.passed |= !*low;
  route.passes += !*low;
  const auto has_port_fault = [&](Role role) {
    return result->ends[role].health.explains(result->ability(role));
  };
  if (*low && (has_port_fault(Role::initiator) || (probing_ == 0 && has_port_fault(Role::responder))))
    phase_ = Phase::ended;
  // A job without gaps holds a link at a ceiling just as a bad cable does.
  if (routes_.front().passed || (*low && result->congested && result->steady_jobs)) phase_ = Phase::ended;
  if (!*low) return;
  ++route.lows;
  route.resent += result->resent;
  route.congested |= result->congested;
  if (const auto ratio = result->ratio()) route.ratios.push_back(static_cast<float>(*ratio));
  if (result->expected) failure_.expected = result->expected;
}

std::optional<Fault> CableInquiry::fault_at(size_t hop, const InquiryContext& context, Time now) const {
  const auto& first = routes_.front();
  Lows lows;
  bool some_pass = false;
  Evidence evidence;
  for (const auto& route : routes_) {
    if (!route.shares(first, hop)) continue;
    some_pass |= route.passed;
    if (!route.fails()) continue;
    lows.add(route);
    if (evidence.flow_labels.size() == kRoutesWatched) continue;
    if (!std::ranges::contains(evidence.peers, route.link.peer)) evidence.peers.push_back(route.link.peer);
    evidence.flow_labels.push_back(route.flow_label);
  }
  if (lows.count < kThresholds.lows_to_name_cable) return std::nullopt;
  const bool has_ceiling = lows.share_at_ceiling() >= kThresholds.share_at_ceiling;
  const bool unlike_jobs = lows.count >= kThresholds.cable_tries &&
                           now >= began_ + kThresholds.cable_slots * context.slot &&
                           (lows.lossy() || (has_ceiling && lows.best() < kThresholds.under_one_flow));
  const bool outlasts_jobs = lows.count >= kThresholds.route_tries &&
                             now >= began_ + kThresholds.slots_to_outlast_jobs * context.slot &&
                             (lows.lossy() || has_ceiling);
  // A pass through it may be a gap of the jobs as well as a parallel link.
  if (lows.congested && (some_pass || (!unlike_jobs && !outlasts_jobs))) return std::nullopt;

  evidence.detail = fmt::format("{} probes through it failed, and those around it pass", lows.count);
  if (lows.best() > 0) {
    evidence.expected = failure_.expected;
    evidence.measured = *failure_.expected * lows.best();
  }
  const auto reason = !first.link.transfer ? failure_.problem->reason
                      : lows.lossy()       ? Reason::lossy
                                           : Reason::slow;
  return Fault{.port = first.link.port,
               .rail = failure_.rail,
               .reason = reason,
               .direction = Direction::transmit,
               .blame = Blame::path,
               .transfer = first.link.transfer,
               .since = now,
               .evidence = std::move(evidence),
               .cable = cable_at(hop, context)};
}

Cable CableInquiry::cable_at(size_t hop, const InquiryContext& context) const {
  const auto& first = routes_.front();
  // What the switches on this peer's routes have answered from: the last one, and the one at the far end of
  // this hop.
  std::set<std::string> last;
  std::set<std::string> far;
  bool parallel = false;
  for (const auto& route : routes_) {
    const bool takes_it = route.shares(first, hop);
    parallel |= takes_it && route.passed && route.lows == 0;
    if (route.link.peer != first.link.peer || route.hops.size() != first.hops.size()) continue;
    last.insert(route.hops.back());
    if (takes_it) far.insert(route.hops[hop]);
  }
  last.erase("");
  far.erase("");
  // A dead downlink lets no trace through, but the peer knows its own switch.
  const bool unseen = far.size() != 1;
  const auto to = !unseen ? *far.begin() : hop + 1 == first.hops.size() ? first.peer_gateway : "";
  return Cable::between(first.hops[hop - 1], to, last.size() > 1, !parallel && !unseen, *context.switches);
}

}  // namespace fabricprobe
