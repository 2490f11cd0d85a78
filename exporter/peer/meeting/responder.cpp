#include "exporter/peer/meeting/responder.hpp"

#include <ranges>

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/peer/meeting/endpoint_set.hpp"
#include "exporter/peer/meeting/reservation.hpp"

namespace fabricprobe {
namespace {

// Between two steps the caller may wait for its own lease, and then for one verbs call.
constexpr Duration kCallerPatience = Lease::kPatience + kVerbsPatience + 1s;

class Responder {
 public:
  Responder(Prober& prober, Conversation& peer, std::string caller)
      : prober_(prober), peer_(peer), caller_(std::move(caller)), set_(prober.endpoints(Role::responder)) {}

  Async<> run() {
    std::exception_ptr failure;
    try {
      while (auto message = co_await peer_.receive(kCallerPatience + 2 * extra_)) {
        auto handling = std::visit([this](auto& body) { return handle(std::move(body)); }, *message);
        co_await std::move(handling);
      }
    } catch (const ChannelError&) {
      failure = std::current_exception();
    }
    // This is how a lease expires: the QPs go first, so the next holder has the port to itself.
    co_await set_->close();
    if (failure) std::rethrow_exception(failure);
  }

 private:
  static Async<> handle(const auto&) { Conversation::out_of_turn(); }

  Async<> handle(Reserve reserve) {
    if (!reservations_.empty()) Conversation::out_of_turn();
    extra_ = extra_patience(reserve.memory);
    group_ = reserve.group;
    Reserved answer;
    answer.granted =
        co_await reservations_.emplace_back(prober_).take_lease(group_, Lease::kPatience + extra_);
    if (!answer.granted) reservations_.clear();
    co_await peer_.send(answer);
  }

  Async<> handle(Release) {
    reservations_.clear();
    co_return;
  }

  Async<> handle(Open open) {
    co_await admit(open);
    co_await set_->open();
    Opened opened;
    for (const auto& end : set_->ends) {
      opened.addresses.push_back(end.problem ? Attempt<EndpointAddress>(std::unexpect, *end.problem)
                                             : end.address);
    }
    co_await peer_.send(std::move(opened));
    co_await set_->connect();
    auto steps = reservations_.empty() ? serve_light_probes() : serve_reserved();
    co_await std::move(steps);
  }

  Async<> serve_light_probes() {
    Connected connected;
    Duration patience = kCallerPatience;
    for (const auto& end : set_->ends) {
      connected.problems.push_back(end.problem);
      if (!end.problem) patience += end.spec.deadline();
    }
    co_await peer_.send(std::move(connected));
    co_await peer_.expect<Finish>(patience);
    co_await set_->close();
    Finished finished;
    if (!set_->ends.empty()) finished.aftermath.heard = set_->ends.front().measured.heard;
    co_await peer_.send(std::move(finished));
  }

  // Timed transfers, or a count.
  Async<> serve_reserved() {
    auto& ends = set_->ends;
    Duration longest{};
    bool takes_part = false;
    for (auto [end, reservation] : std::views::zip(ends, reservations_)) {
      if (!end.problem) end.problem = co_await reservation.confirm();
      if (end.problem) continue;
      longest = std::max(longest, end.spec.deadline());
      takes_part |= end.spec.count || end.spec.transfer->operation == Operation::send;
    }
    if (takes_part) set_->begin_run(Clock::now());
    // A caller whose own end has failed may offer nothing, and still goes through the steps.
    for (size_t i = 0; i < reservations_.size(); ++i) {
      Connected connected;
      if (i < ends.size()) connected.problems.push_back(ends[i].problem);
      if (i < ends.size() && !ends[i].problem && ends[i].spec.transfer) connected.ece = ends[i].address.ece;
      co_await peer_.send(std::move(connected));
    }

    std::vector<Finish> outcomes;
    while (outcomes.size() < reservations_.size())
      outcomes.push_back(co_await peer_.expect<Finish>(kCallerPatience + longest));
    for (auto [end, outcome] : std::views::zip(ends, outcomes)) end.to_verify = outcome.complete;
    co_await set_->close();
    auto aftermaths = co_await finish_all(prober_, reservations_, outcomes);
    reservations_.clear();
    for (auto [end, aftermath] : std::views::zip(ends, aftermaths)) {
      aftermath.problem = end.problem;
      aftermath.counted = end.measured.counted;
    }
    for (auto& aftermath : aftermaths) {
      Finished finished{std::move(aftermath)};
      co_await peer_.send(std::move(finished));
    }
  }

  // Timed transfers come under a lease, and several only for a check. A count comes alone. Light probes come
  // one to a port.
  Async<> admit(Open& open) {
    const bool leased = !reservations_.empty();
    const bool counts = open.purpose == Purpose::loss_count && !leased;
    if (counts) reservations_.emplace_back(prober_);
    const bool alone = counts || (leased && open.purpose != Purpose::check);
    if (open.offers.size() > (alone ? 1 : prober_.node.ports().size() * 2)) Conversation::out_of_turn();
    if (open.purpose == Purpose::check) prober_.node.hold_schedule(Clock::now());
    set_->ends.clear();
    const Consent consent{open.force, open.requester};
    for (auto& offer : open.offers) {
      if (offer.spec.transfer.has_value() != leased || offer.spec.count.has_value() != counts)
        Conversation::out_of_turn();
      if (leased && !set_->ends.empty()) co_await add_reservation(prober_, reservations_, group_);
      auto& end = set_->ends.emplace_back();
      end = {
          .port = std::move(offer.port), .spec = std::move(offer.spec), .remote = std::move(offer.address)};
      if (const auto valid = check_limits(end.spec); !valid) {
        end.problem = valid.error();
      } else if (prober_.node.refuses(open.requester, Clock::now())) {
        end.problem = Problem{Reason::paused};
      } else if (counts) {
        end.problem = reservations_.back().admit_count(end.port, end.spec, consent);
      } else if (leased) {
        end.problem =
            co_await reservations_.back().admit(end.port, open.purpose, *end.spec.transfer, consent);
      }
    }
  }

  Async<> handle(Report report) {
    for (auto& result : report.results) {
      result.ends[Role::initiator].node = caller_;
      result.ends[Role::responder].node = prober_.node.settings().membership.name;
      prober_.observe(result, Role::responder);
    }
    co_return;
  }

  Async<> handle(SetPause request) {
    if (!prober_.set_pause) Conversation::out_of_turn();
    request.caller = fmt::format("{} at {}", request.caller, peer_.far_address());
    auto answer = co_await prober_.set_pause(std::move(request));
    co_await peer_.send(std::move(answer));
  }

  Async<> handle(Measure measure) {
    auto answer = co_await prober_.measure(std::move(measure));
    co_await peer_.send(std::move(answer));
  }

  Prober& prober_;
  Conversation& peer_;
  std::string caller_;
  Duration extra_{};
  uint64_t group_ = 0;
  Reservations reservations_;
  std::unique_ptr<EndpointSet> set_;
};

}  // namespace

Async<> respond(Prober& prober, Conversation& peer) {
  std::optional<Hello> hello;
  try {
    hello = co_await peer.expect<Hello>(kCallerPatience);
  } catch (const ChannelError& failed) {
    // The answer tells the caller which version this node speaks.
    if (failed.problem.reason != Reason::version_mismatch) throw;
  }
  const bool for_this_node =
      hello && (hello->to.empty() || same_host(hello->to, prober.node.settings().membership.name));
  if (for_this_node) prober.greeted_by(*hello);
  co_await peer.send(prober.greeting(hello ? hello->node.name : std::string()));
  if (!for_this_node) co_return;

  Responder responder(prober, peer, hello->node.name);
  hello.reset();
  co_await responder.run();
}

}  // namespace fabricprobe
