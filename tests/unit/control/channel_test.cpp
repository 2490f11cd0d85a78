#include <gmock/gmock.h>

#include <asio/write.hpp>

#include "exporter/peer/channel/dialer.hpp"
#include "exporter/peer/channel/listener.hpp"
#include "tests/support/loop_fixture.hpp"
#include "tests/support/printing.hpp"

namespace fabricprobe {
namespace {

using asio::ip::tcp;
using testing::HasSubstr;

// A listener that answers every greeting with its own name.
struct Greeter {
  Greeter(asio::io_context& loop, std::string own_name)
      : name(std::move(own_name)), listener(loop, [this](Channel& channel) { return answer(&channel); }) {}

  Async<> answer(Channel* channel) {
    ++connections;
    try {
      while (const auto message = co_await channel->receive(30s)) {
        ++messages;
        Hello hello;
        hello.node.name = name;
        hello.time = std::chrono::system_clock::now() + clock_offset;
        co_await channel->send(std::move(hello));
      }
      ++hang_ups;
    } catch (const ChannelError& failed) {
      trouble = failed.problem;
    }
  }

  std::string name;
  Listener listener;
  Duration clock_offset{};
  int connections = 0;
  int messages = 0;
  int hang_ups = 0;
  std::optional<Problem> trouble;
};

// Sends `message`, if any, and expects an answer of the type Reserved. Gives what went wrong.
Async<std::optional<Problem>> ask_on(Conversation* channel, std::optional<Message> message,
                                     Duration patience) {
  try {
    if (message) co_await channel->send(*message);
    co_await channel->expect<Reserved>(patience);
  } catch (const ChannelError& failed) {
    co_return failed.problem;
  }
  co_return std::nullopt;
}

class ControlChannel : public WithLoop {
 protected:
  void SetUp() override {
    port = peer.listener.listen({"127.0.0.1", 0}).value();
    use_keys_of({old_key}, {old_key});
  }
  void use_keys_of(std::vector<Key> caller, std::vector<Key> called) {
    dialer.configure({port, std::move(caller)});
    peer.listener.set_keys(std::move(called));
  }
  Attempt<Call> dial(std::string node = "127.0.0.1") { return finish(dialer.dial({.to = std::move(node)})); }
  tcp::socket connect_plainly() {
    tcp::socket socket(loop);
    socket.connect({asio::ip::address_v4::loopback(), port});
    return socket;
  }

  const Key old_key = Key::generate();
  const Key new_key = Key::generate();
  Greeter peer{loop, "127.0.0.1"};
  Dialer dialer{loop, workers};
  uint16_t port = 0;
};

TEST_F(ControlChannel, RightKeyGetsAnAnswerAndThePeersClock) {
  peer.clock_offset = 1h;
  {
    const auto call = dial();
    ASSERT_TRUE(call) << call.error().detail;
    EXPECT_EQ(call->hello.node.name, "127.0.0.1");
    EXPECT_EQ(to_string(call->address), "127.0.0.1");
    EXPECT_NEAR(to_seconds(call->clock_offset), 3600, 5);
  }
  run_until([&] { return peer.hang_ups == 1; });
  EXPECT_EQ(reason_of(peer.trouble), "none");
}

TEST_F(ControlChannel, WrongKeyGetsNoMessageThrough) {
  use_keys_of({new_key}, {old_key});
  const auto call = dial();
  ASSERT_EQ(reason_of(call), "key_mismatch");
  EXPECT_THAT(call.error().detail, HasSubstr("copy the same key file"));
  loop.poll();
  EXPECT_EQ(peer.connections, 0);
}

TEST_F(ControlChannel, EveryStepOfAKeyRotationWorksInEitherOrder) {
  const std::vector<std::vector<Key>> steps{{old_key}, {old_key, new_key}, {new_key, old_key}, {new_key}};
  for (size_t caller = 0; caller < steps.size(); ++caller) {
    for (size_t called = 0; called < steps.size(); ++called) {
      use_keys_of(steps[caller], steps[called]);
      const bool disjoint = std::min(caller, called) == 0 && std::max(caller, called) == 3;
      EXPECT_EQ(reason_of(dial()), disjoint ? "key_mismatch" : "none") << caller << " calls " << called;
    }
  }
}

TEST_F(ControlChannel, OtherNodeThatAnswersIsNotTakenForThePeer) {
  peer.name = "n9";
  const auto call = dial();
  ASSERT_EQ(reason_of(call), "peer_away");
  EXPECT_THAT(call.error().detail, HasSubstr("127.0.0.1: n9 answers there"));
}

TEST_F(ControlChannel, AddressThatThePeerToldIsTriedNextAndRemembered) {
  Greeter bystander(loop, "n9");
  bystander.listener.set_keys({old_key});
  ASSERT_TRUE(bystander.listener.listen({"127.0.0.2", port}));
  peer.name = "127.0.0.2";
  dialer.learn({.node = {.name = peer.name}, .addresses = {"no address", "127.0.0.1"}});
  EXPECT_EQ(to_string(dial(peer.name).value().address), "127.0.0.1");
  run_until([&] { return bystander.hang_ups == 1; });
  dialer.learn({.node = {.name = peer.name}});
  EXPECT_EQ(to_string(dial(peer.name).value().address), "127.0.0.1");
}

TEST_F(ControlChannel, PeerThatDoesNotListenIsAway) {
  const tcp::socket reserved(loop, {asio::ip::address_v4::loopback(), 0});
  dialer.configure({reserved.local_endpoint().port(), {old_key}});
  const auto call = dial();
  ASSERT_EQ(reason_of(call), "peer_away");
  EXPECT_THAT(call.error().detail, HasSubstr("127.0.0.1: Connection refused"));
}

TEST_F(ControlChannel, SilenceEndsAtTheLimit) {
  const auto channel = dial().value().channel;
  EXPECT_EQ(finish(ask_on(channel.get(), std::nullopt, 5ms)),
            (Problem{Reason::peer_away, "no answer in time"}));
}

TEST_F(ControlChannel, AnswerOutOfTurnEndsTheConversation) {
  const auto channel = dial().value().channel;
  EXPECT_EQ(reason_of(finish(ask_on(channel.get(), Reserve(), 30s))), "version_mismatch");
}

TEST_F(ControlChannel, OversizeFrameIsNotRead) {
  const auto channel = dial().value().channel;
  const Hello huge{.to = std::string(kMaxMessageSize, 'a')};
  EXPECT_EQ(reason_of(finish(ask_on(channel.get(), huge, 30s))), "peer_away");
  EXPECT_THAT(peer.trouble.value().detail, HasSubstr("too large"));
  EXPECT_EQ(peer.messages, 1);
}

TEST_F(ControlChannel, StalledStrangersMakeWayForAPeer) {
  std::vector<tcp::socket> strangers;
  strangers.reserve(100);
  for (int i = 0; i < 100; ++i) strangers.push_back(connect_plainly());
  EXPECT_EQ(reason_of(dial()), "none");
  EXPECT_EQ(peer.connections, 1);

  std::error_code status;
  std::array<char, 1> byte{};
  strangers.front().non_blocking(true);
  strangers.front().read_some(asio::buffer(byte), status);
  EXPECT_EQ(status, asio::error::eof) << "the oldest was closed";
}

TEST_F(ControlChannel, ClientWithoutTlsIsTurnedAway) {
  auto browser = connect_plainly();
  asio::write(browser, asio::buffer("GET /metrics HTTP/1.1\r\n\r\n"));
  EXPECT_EQ(reason_of(dial()), "none");
  EXPECT_EQ(peer.connections, 1);
}

TEST_F(ControlChannel, PortInUseIsExplained) {
  Greeter second(loop, "n2");
  const auto bound = second.listener.listen({"127.0.0.1", port});
  ASSERT_FALSE(bound);
  EXPECT_THAT(bound.error(), testing::ContainsRegex("already in use.*control.port"));
}

TEST_F(ControlChannel, PeersAreToldOnlyAddressesThatTheyCouldUse) {
  const auto at = [](const char* text) { return parse_address(text).value(); };
  dialer.configure({.interfaces = Selector::parse("^docker").value()});
  dialer.set_interfaces({{"lo", at("127.0.0.1"), 104, true},
                         {"docker0", at("198.51.100.1")},
                         {"eth0", at("fe80::1")},
                         {"eth0", at("2001:db8::1")},
                         {"ib0", at("203.0.113.1")}});
  EXPECT_THAT(dialer.own_addresses(), testing::ElementsAre("2001:db8::1", "203.0.113.1"));
}

}  // namespace
}  // namespace fabricprobe
