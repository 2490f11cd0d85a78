#include "tests/sim/connection.hpp"

#include "tests/sim/loop.hpp"

namespace fabricprobe::sim {
namespace {

// Those of TCP and TLS, before the first message.
constexpr int kHandshakeMessages = 4;

// Now and then TCP has to send a message again.
Duration travel_time(Dice& dice) { return dice.between(100us, 1ms) + (dice.chance(0.0005) ? 200ms : 0ms); }

struct Wires {
  struct Way {
    std::vector<std::pair<Time, std::optional<Message>>> under_way;  // nothing stands for the hang-up
    Time last_arrival;
    Bed reader;
    bool reader_waits = false;
  };

  std::array<std::shared_ptr<Exporter>, 2> exporters;
  std::array<Way, 2> ways;
};

class ConnectionEnd final : public Conversation {
 public:
  ConnectionEnd(Dice& dice, std::shared_ptr<Wires> wires, size_t side)
      : dice_(dice), wires_(std::move(wires)), out_(wires_->ways[side]), in_(wires_->ways[1 - side]) {}
  ~ConnectionEnd() override { post(std::nullopt); }

  Async<> send(const Message& message) override {
    require_both_exporters();
    post(message);
    co_return;
  }

  // Every end hangs up sooner or later, so no time limit is needed.
  Async<std::optional<Message>> receive(Duration /*patience*/) override {
    in_.reader_waits = in_.under_way.empty();
    const auto arrival = in_.reader_waits ? Time::max() : in_.under_way.front().first;
    if (arrival > Clock::now()) co_await in_.reader.sleep(arrival);
    require_both_exporters();
    auto message = std::move(in_.under_way.front().second);
    if (message) in_.under_way.erase(in_.under_way.begin());
    co_return message;
  }

 private:
  void post(std::optional<Message> message) {
    out_.last_arrival = std::max(out_.last_arrival, Clock::now()) + travel_time(dice_);
    out_.under_way.emplace_back(out_.last_arrival, std::move(message));
    if (std::exchange(out_.reader_waits, false)) out_.reader.wake_at(out_.last_arrival);
  }

  void require_both_exporters() const {
    for (const auto& exporter : wires_->exporters) {
      if (exporter && !exporter->alive()) throw ChannelError({Reason::peer_away});
    }
  }

  Dice& dice_;
  std::shared_ptr<Wires> wires_;
  Wires::Way& out_;
  Wires::Way& in_;
};

}  // namespace

std::pair<std::shared_ptr<Conversation>, std::shared_ptr<Conversation>> connect(
    Dice& dice, std::shared_ptr<Exporter> caller, std::shared_ptr<Exporter> callee) {
  const auto wires = std::make_shared<Wires>();
  wires->exporters = {std::move(caller), std::move(callee)};
  auto& ready = wires->ways[0].last_arrival = Clock::now();
  for (int i = 0; i < kHandshakeMessages; ++i) ready += travel_time(dice);
  return {std::make_shared<ConnectionEnd>(dice, wires, 0), std::make_shared<ConnectionEnd>(dice, wires, 1)};
}

}  // namespace fabricprobe::sim
