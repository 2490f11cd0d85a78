#include "exporter/peer/meeting/responder.hpp"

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
    co_await set_->close(false);
    if (failure) std::rethrow_exception(failure);
  }

 private:
  static Async<> handle(const auto&) { Conversation::out_of_turn(); }

  Async<> handle(Reserve reserve) {
    if (reservation_) Conversation::out_of_turn();
    extra_ = extra_patience(reserve.memory);
    Reserved answer;
    answer.granted =
        co_await reservation_.emplace(prober_).take_lease(reserve.group, Lease::kPatience + extra_);
    if (!answer.granted) reservation_.reset();
    co_await peer_.send(answer);
  }

  Async<> handle(Release) {
    reservation_.reset();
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
    Message message = std::move(opened);
    co_await peer_.send(message);

    co_await set_->connect();
    Connected connected;
    Duration patience = kCallerPatience;
    for (auto& end : set_->ends) {
      if (reservation_ && !end.problem) end.problem = co_await reservation_->confirm();
      connected.problems.push_back(end.problem);
      if (end.problem) continue;
      patience += end.spec.deadline();
      if (end.spec.transfer) connected.ece = end.address.ece;
      if (end.spec.count || (end.spec.transfer && end.spec.transfer->operation == Operation::send))
        set_->begin_run(Clock::now());
    }
    message = std::move(connected);
    co_await peer_.send(message);

    const auto outcome = co_await peer_.expect<Finish>(patience);
    co_await set_->close(outcome.complete);
    Finished finished;
    if (reservation_) finished.aftermath = co_await reservation_->finish(outcome);
    if (!set_->ends.empty()) finished.aftermath.heard = set_->ends.front().measured.heard;
    if (reservation_ && !set_->ends.empty()) {
      finished.aftermath.problem = set_->ends.front().problem;
      finished.aftermath.counted = set_->ends.front().measured.counted;
    }
    reservation_.reset();
    message = std::move(finished);
    co_await peer_.send(message);
  }

  // A timed transfer comes alone and under a lease, and a count alone. Light probes come one to a port.
  Async<> admit(Open& open) {
    const bool leased = reservation_.has_value();
    const bool counts = open.purpose == Purpose::loss_count && !leased;
    if (counts) reservation_.emplace(prober_);
    if (open.offers.size() > (reservation_ ? 1 : prober_.node.ports().size() * 2))
      Conversation::out_of_turn();
    if (open.purpose == Purpose::check) prober_.node.hold_schedule(Clock::now());
    set_->ends.clear();
    const Consent consent{open.force, open.requester};
    for (auto& offer : open.offers) {
      if (offer.spec.transfer.has_value() != leased || offer.spec.count.has_value() != counts)
        Conversation::out_of_turn();
      auto& end = set_->ends.emplace_back();
      end = {
          .port = std::move(offer.port), .spec = std::move(offer.spec), .remote = std::move(offer.address)};
      if (const auto valid = check_limits(end.spec); !valid) {
        end.problem = valid.error();
      } else if (prober_.node.refuses(open.requester, Clock::now())) {
        end.problem = Problem{Reason::paused};
      } else if (counts) {
        end.problem = reservation_->admit_count(end.port, end.spec, consent);
      } else if (leased) {
        end.problem = co_await reservation_->admit(end.port, open.purpose, *end.spec.transfer, consent);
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
  std::optional<Reservation> reservation_;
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
