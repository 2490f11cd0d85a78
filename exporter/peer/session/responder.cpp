#include "exporter/peer/session/responder.hpp"

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/peer/session/endpoint_set.hpp"
#include "exporter/peer/session/reservation.hpp"

namespace fabricprobe {
namespace {

// Between two steps the caller may wait for its own lease, and then for one verbs call.
constexpr Duration kCallerPatience = Lease::kPatience + kVerbsPatience + 1s;

[[noreturn]] void out_of_turn() {
  throw ChannelError({Reason::version_mismatch, "the peer sent a message out of turn"});
}

class Responder {
 public:
  Responder(Prober& prober, Channel& channel, std::string caller)
      : prober_(prober), channel_(channel), caller_(std::move(caller)), set_(prober, Role::responder) {}

  Async<> run() {
    std::exception_ptr failure;
    try {
      while (auto message = co_await channel_.receive(kCallerPatience + 2 * extra_)) {
        auto handling = std::visit([this](auto& body) { return handle(std::move(body)); }, *message);
        co_await std::move(handling);
      }
    } catch (const ChannelError&) {
      failure = std::current_exception();
    }
    // This is how a lease expires: the QPs go first, so the next holder has the port to itself.
    co_await set_.close(false);
    if (failure) std::rethrow_exception(failure);
  }

 private:
  static Async<> handle(const auto&) { out_of_turn(); }

  Async<> handle(Reserve reserve) {
    if (reservation_) out_of_turn();
    extra_ = extra_patience(reserve.memory);
    Reserved answer;
    answer.granted =
        co_await reservation_.emplace(prober_).take_lease(reserve.group, Lease::kPatience + extra_);
    if (!answer.granted) reservation_.reset();
    const Message message = answer;
    co_await channel_.send(message);
  }

  Async<> handle(Release) {
    reservation_.reset();
    co_return;
  }

  Async<> handle(Open open) {
    co_await admit(open);
    co_await set_.open();
    Opened opened;
    for (const auto& end : set_.ends) {
      opened.addresses.push_back(end.problem ? Attempt<EndpointAddress>(tl::unexpect, *end.problem)
                                             : end.address);
    }
    Message message = std::move(opened);
    co_await channel_.send(message);

    co_await set_.connect();
    Connected connected;
    Duration patience = kCallerPatience;
    for (const auto& end : set_.ends) {
      connected.problems.push_back(end.problem);
      if (end.problem || !end.spec.transfer) continue;
      connected.ece = end.address.ece;
      patience += end.spec.transfer->deadline;
      if (end.spec.transfer->operation == Operation::send) set_.begin_run(Clock::now());
    }
    message = std::move(connected);
    co_await channel_.send(message);

    const auto outcome = co_await channel_.expect<Finish>(patience);
    co_await set_.close(outcome.complete);
    Finished finished;
    if (reservation_) finished.aftermath = co_await reservation_->finish(outcome);
    if (reservation_ && !set_.ends.empty()) finished.aftermath.problem = set_.ends.front().problem;
    reservation_.reset();
    message = std::move(finished);
    co_await channel_.send(message);
  }

  // A timed transfer comes alone and under a lease; light probes need none, and come one to a port.
  Async<> admit(Open& open) {
    if (open.offers.size() > (reservation_ ? 1 : prober_.node.ports().size() * 2)) out_of_turn();
    if (open.purpose == Purpose::check) prober_.node.hold_schedule(Clock::now());
    set_.ends.clear();
    const Consent consent{open.force, open.requester};
    for (auto& offer : open.offers) {
      if (offer.spec.transfer.has_value() != reservation_.has_value()) out_of_turn();
      auto& end = set_.ends.emplace_back();
      end = {
          .port = std::move(offer.port), .spec = std::move(offer.spec), .remote = std::move(offer.address)};
      if (const auto valid = check_limits(end.spec); !valid) {
        end.problem = valid.error();
      } else if (prober_.node.refuses(open.requester, Clock::now())) {
        end.problem = Problem{Reason::paused};
      } else if (reservation_) {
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

  Async<> handle(Measure measure) {
    auto answer = co_await prober_.measure(std::move(measure));
    const Message message = std::move(answer);
    co_await channel_.send(message);
  }

  Prober& prober_;
  Channel& channel_;
  std::string caller_;
  Duration extra_{};
  std::optional<Reservation> reservation_;
  EndpointSet set_;
};

}  // namespace

Async<> respond(Prober& prober, Channel& channel) {
  std::optional<Hello> hello;
  try {
    hello = co_await channel.expect<Hello>(kCallerPatience);
  } catch (const ChannelError& failed) {
    // The answer tells the caller which version this node speaks.
    if (failed.problem.reason != Reason::version_mismatch) throw;
  }
  const bool for_this_node =
      hello && (hello->to.empty() || same_host(hello->to, prober.node.settings().membership.name));
  if (for_this_node) prober.greeted_by(*hello);
  const Message answer = prober.greeting(hello ? hello->node.name : std::string());
  co_await channel.send(answer);
  if (!for_this_node) co_return;

  Responder responder(prober, channel, hello->node.name);
  hello.reset();
  co_await responder.run();
}

}  // namespace fabricprobe
