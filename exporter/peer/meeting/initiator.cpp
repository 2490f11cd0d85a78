#include "exporter/peer/meeting/initiator.hpp"

#include <spdlog/spdlog.h>

#include <ranges>

#include "exporter/peer/meeting/endpoint_set.hpp"
#include "exporter/peer/meeting/reservation.hpp"

namespace fabricprobe {
namespace {

// The responder's own limit for a step, and time for its answer to travel.
constexpr Duration kAnswerPatience = kVerbsPatience + 2s;

class Initiator {
 public:
  Initiator(Prober& prober, const Task& task, Conversation& peer, std::vector<LinkProbe> probes)
      : prober_(prober),
        task_(task),
        peer_(peer),
        probes_(std::move(probes)),
        told_(probes_.size()),
        set_(prober.endpoints(Role::initiator)) {}

  Async<std::vector<ProbeResult>> run() {
    try {
      co_await light_probes();
      co_await report();
      for (auto probes = next_probes(); !probes.empty(); probes = next_probes()) {
        auto measuring = probes.front()->spec().count ? count(*probes.front()) : timed_transfers(probes);
        co_await std::move(measuring);
        reservations_.clear();
        co_await report();
      }
    } catch (const ChannelError& failed) {
      // A probe may have failed only because the peer's exporter died under it. No verdict stands unless
      // the peer was still there afterwards.
      for (auto& probe : probes_) {
        if (!probe.finished()) probe.stop(failed.problem, Role::responder);
      }
    }
    co_await set_->close();
    reservations_.clear();
    take_new_results();

    std::vector<ProbeResult> results;
    results.reserve(probes_.size());
    for (const auto& probe : probes_) results.push_back(probe.result());
    co_return results;
  }

 private:
  // The pairs of a check run in step. If all began on one rail, their flows would collide on its uplinks.
  std::vector<LinkProbe*> next_probes() {
    const size_t first = task_.purpose == Purpose::check ? task_.flow_label : 0;
    std::vector<LinkProbe*> probes;
    for (size_t i = 0; i < probes_.size() && probes.size() < tuning_.rails_at_once; ++i) {
      if (auto& probe = probes_[(first + i) % probes_.size()]; !probe.finished()) probes.push_back(&probe);
    }
    return probes;
  }

  Async<> light_probes() {
    std::vector<LinkProbe*> probes;
    for (auto& probe : probes_) {
      if (probe.finished() || !has_light_probe(task_.purpose)) continue;
      probes.push_back(&probe);
      set_->ends.push_back({.port = probe.port(Role::initiator), .spec = probe.spec()});
    }
    if (probes.empty()) co_return;
    co_await connect_and_run(probes);
    co_await peer_.send(Finish());
    co_await set_->close();
    const auto finished = co_await peer_.expect<Finished>(kAnswerPatience);
    for (size_t i = 0; i < probes.size(); ++i) {
      if (!stopped_in_setup(*probes[i], i)) probes[i]->light_done(set_->ends[i].measured, finished.aftermath);
    }
  }

  Async<> timed_transfers(std::vector<LinkProbe*> probes) {
    const auto group = tuning_.group.value_or(prober_.random.next());
    if (const auto refuser = co_await take_leases(group)) {
      for (auto* probe : probes) probe->stop({Reason::lease, "other transfers were ahead"}, refuser);
      co_return;
    }
    co_await admit(probes, group);
    if (probes.empty()) co_return co_await release_peer();
    const auto offered = co_await connect_and_run(probes);

    std::vector<Finish> outcomes;
    std::vector<bool> ran;
    for (auto [end, probe] : std::views::zip(set_->ends, probes)) {
      const auto& plan = *end.spec.transfer;
      const auto warm_up = plan.warm_up_messages * plan.message_bytes * end.spec.path.flow_labels.size();
      ran.push_back(!end.problem);
      outcomes.push_back({end.measured.complete,
                          !end.problem && (task_.single_route || probe->falls_short(end.measured)),
                          end.measured.wire_time, end.measured.bytes > 0 ? warm_up + end.measured.bytes : 0});
      end.to_verify = end.measured.complete;
    }
    for (const auto i : offered) co_await peer_.send(outcomes[i]);
    co_await set_->close();
    const auto own = co_await finish_all(prober_, reservations_, outcomes);
    std::vector<EnumMap<Role, Observations>> aftermaths(probes.size());
    for (const auto i : offered) {
      auto finished = co_await peer_.expect<Finished>(kAnswerPatience);
      aftermaths[i][Role::responder] = std::move(finished.aftermath);
    }
    for (size_t i = 0; i < probes.size(); ++i) {
      aftermaths[i][Role::initiator] = own[i];
      aftermaths[i][Role::initiator].problem = set_->ends[i].problem;
      if (ran[i] || !stopped_in_setup(*probes[i], i))
        probes[i]->transfer_done(set_->ends[i].measured, aftermaths[i]);
    }
  }

  // Leaves the probes whose ports may run, each with its end and its reservation.
  Async<> admit(std::vector<LinkProbe*>& probes, uint64_t group) {
    set_->ends.clear();
    for (auto* probe : probes) {
      auto spec = probe->spec();
      spec.transfer->seed = prober_.random.next();
      const auto& port = probe->port(Role::initiator);
      if (reservations_.size() == set_->ends.size()) co_await add_reservation(prober_, reservations_, group);
      if (auto refusal = co_await reservations_.back().admit(port, task_.purpose, *spec.transfer, consent_)) {
        probe->stop(std::move(*refusal), Role::initiator);
      } else {
        set_->ends.push_back({.port = port, .spec = std::move(spec)});
      }
    }
    std::erase_if(probes, [](const LinkProbe* probe) { return probe->finished(); });
    if (reservations_.size() > probes.size()) reservations_.pop_back();
  }

  Async<> count(LinkProbe& probe) {
    auto& reservation = reservations_.emplace_back(prober_);
    if (auto refusal = reservation.admit_count(probe.port(Role::initiator), probe.spec(), consent_))
      co_return probe.stop(std::move(*refusal), Role::initiator);
    set_->ends = {{.port = probe.port(Role::initiator), .spec = probe.spec()}};
    const std::vector<LinkProbe*> probes(1, &probe);
    co_await connect_and_run(probes);
    const Finish outcome;
    co_await peer_.send(outcome);
    co_await set_->close();
    EnumMap<Role, Observations> ends;
    ends[Role::initiator] = co_await reservation.finish(outcome);
    ends[Role::initiator].problem = set_->ends.front().measured.problem;
    ends[Role::initiator].counted = set_->ends.front().measured.counted;
    auto finished = co_await peer_.expect<Finished>(kAnswerPatience);
    ends[Role::responder] = std::move(finished.aftermath);
    if (!stopped_in_setup(probe, 0)) probe.count_done(ends);
  }

  // Tells which end could not give its lease, if one could not.
  Async<std::optional<Role>> take_leases(uint64_t group) {
    auto& reservation = reservations_.emplace_back(prober_);
    const bool own_first = leases_first(task_.initiator, task_.responder);
    bool own = true;
    if (own_first) own = co_await reservation.take_lease(group, Lease::kPatience + extra_);
    Reserved peers;
    if (own) {
      co_await peer_.send(Reserve{group, task_.transfer->memory});
      peers = co_await peer_.expect<Reserved>(Lease::kPatience + kAnswerPatience + extra_);
    }
    if (peers.granted && !own_first) {
      own = co_await reservation.take_lease(group, Lease::kPatience + extra_);
      if (!own) co_await release_peer();
    }
    if (own && peers.granted) co_return std::nullopt;
    co_return own ? Role::responder : Role::initiator;
  }

  Async<> release_peer() { co_await peer_.send(Release()); }

  // Both ends connect at the same time, since over a dead link each waits a second. Returns the ends that the
  // peer was offered.
  Async<std::vector<size_t>> connect_and_run(const std::vector<LinkProbe*>& probes) {
    co_await set_->open();
    Open open{.purpose = task_.purpose, .force = consent_.force, .requester = consent_.requester};
    std::vector<size_t> offered;
    for (size_t i = 0; i < probes.size(); ++i) {
      if (set_->ends[i].problem) continue;
      offered.push_back(i);
      open.offers.push_back({probes[i]->port(Role::responder), set_->ends[i].spec, set_->ends[i].address});
    }
    at_fault_.assign(probes.size(), Role::initiator);
    const auto peer_failed = [&](size_t i, const Problem& problem) {
      // Trouble of the peer's own explains whatever this end then met.
      if (set_->ends[i].problem && !is_skip(problem.reason)) return;
      set_->ends[i].problem = problem;
      at_fault_[i] = Role::responder;
    };
    const bool timed = set_->ends.front().spec.transfer.has_value();
    if (timed && offered.empty()) {
      co_await release_peer();
      co_return offered;
    }
    co_await peer_.send(std::move(open));
    const auto opened = co_await peer_.expect<Opened>(kAnswerPatience + extra_);
    check_count(opened.addresses.size(), offered.size());
    for (size_t k = 0; k < offered.size(); ++k) {
      if (const auto& address = opened.addresses[k]) {
        set_->ends[offered[k]].remote = *address;
      } else {
        peer_failed(offered[k], address.error());
      }
    }
    // With ECE the responder goes first, and this end takes the options that it agreed to.
    const bool negotiates =
        std::ranges::any_of(set_->ends, [](const auto& end) { return !end.problem && end.remote.ece; });
    if (!negotiates) co_await set_->connect();
    std::vector<std::optional<Problem>> problems;
    for (size_t k = 0; k < (timed ? offered.size() : 1); ++k) {
      const auto connected = co_await peer_.expect<Connected>(kAnswerPatience);
      problems.append_range(connected.problems);
      if (!timed) break;
      if (auto& end = set_->ends[offered[k]]; end.remote.ece)
        end.remote.ece = end.address.ece ? connected.ece : std::nullopt;
    }
    if (negotiates) co_await set_->connect();
    check_count(problems.size(), offered.size());
    for (size_t k = 0; k < offered.size(); ++k) {
      if (problems[k]) peer_failed(offered[k], *problems[k]);
    }
    for (auto [end, reservation] : std::views::zip(set_->ends, reservations_)) {
      if (!end.problem) end.problem = co_await reservation.confirm();
    }
    set_->begin_run(start_time());
    co_await set_->end_run();
    co_return offered;
  }

  // A transfer that is meant to run beside others proves nothing if it misses them.
  Time start_time() {
    const auto now = Clock::now();
    auto& end = set_->ends.front();
    if (!tuning_.start_at || !end.spec.transfer) return now;
    const auto lead = *tuning_.start_at - prober_.wall_time();
    if (lead >= -end.spec.transfer->expected_time / 20 && lead <= kLongestLead) return now + lead;
    if (!end.problem) end.problem = Problem{Reason::host_stall, "the common start was missed"};
    return now;
  }

  static void check_count(size_t answers, size_t questions) {
    if (answers != questions)
      throw ChannelError({Reason::version_mismatch, "the peer answered for other probes"});
  }

  bool stopped_in_setup(LinkProbe& probe, size_t index) {
    const auto& problem = set_->ends[index].problem;
    if (problem) probe.stop(*problem, at_fault_[index]);
    return problem.has_value();
  }

  std::vector<ProbeResult> take_new_results() {
    std::vector<ProbeResult> results;
    for (size_t i = 0; i < probes_.size(); ++i) {
      if (!probes_[i].finished() || told_[i]) continue;
      told_[i] = true;
      prober_.observe(results.emplace_back(probes_[i].result()), Role::initiator);
    }
    return results;
  }

  Async<> report() {
    const Message message = Report{take_new_results()};
    if (!std::get<Report>(message).results.empty()) co_await peer_.send(message);
  }

  Prober& prober_;
  const Task& task_;
  const Tuning tuning_ = task_.tuning.value_or(Tuning());
  const Consent consent_{tuning_.force, task_.requester};
  const Duration extra_ = extra_patience(task_.transfer.value_or(TransferKind()).memory);
  Conversation& peer_;
  std::vector<LinkProbe> probes_;
  std::vector<bool> told_;
  Reservations reservations_;
  std::unique_ptr<EndpointSet> set_;
  std::vector<Role> at_fault_;  // for each end that has a problem
};

// The peer has no part in a trace but to tell its address.
Async<std::vector<ProbeResult>> trace_links(Prober& prober, const Task& task, const NodeView& peer,
                                            std::vector<LinkProbe> probes) {
  std::vector<ProbeResult> results;
  for (auto& probe : probes) {
    if (!probe.finished()) {
      const auto& far = *std::ranges::find(peer.ports, probe.port(Role::responder), &PortView::id);
      probe.trace_done(
          co_await prober.trace(probe.port(Role::initiator), peer.name, far, task.flow_label, *task.trace));
      prober.node.traced(probe.port(Role::initiator), probe.result().hops);
    }
    results.push_back(probe.result());
  }
  co_return results;
}

}  // namespace

Async<std::vector<ProbeResult>> initiate(Prober& prober, Task task) {
  auto& node = prober.node;
  const auto began = Clock::now();
  Attempt<Call> call = std::unexpected(Problem{Reason::paused});
  if (node.ports().empty()) co_return std::vector<ProbeResult>();
  if (!node.refuses(task.requester, began)) call = co_await prober.call(task.responder);
  if (!call) {
    auto results = missed_meeting(task, node.view(Clock::now()), call.error());
    for (const auto& result : results) prober.observe(result, Role::initiator);
    co_return results;
  }
  const auto now = Clock::now();
  auto probes = plan_meeting(task, node.meeting_rules(now), node.view(now), call->hello.node);
  if (task.trace) {
    call->channel.reset();
    co_return co_await trace_links(prober, task, call->hello.node, std::move(probes));
  }
  Initiator initiator(prober, task, *call->channel, std::move(probes));
  auto results = co_await initiator.run();
  spdlog::debug("the meeting with {} took {:.3f} s", task.responder, to_seconds(Clock::now() - began));
  co_return results;
}

}  // namespace fabricprobe
