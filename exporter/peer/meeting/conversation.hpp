#pragma once

#include "exporter/core/messages/messages.hpp"
#include "exporter/host/threads/future.hpp"

namespace fabricprobe {

// The conversation cannot go on. That is always a skip, never a verdict on a link.
struct ChannelError : std::exception {
  explicit ChannelError(Problem why) : problem(std::move(why)) {}
  const char* what() const noexcept override { return problem.detail.c_str(); }

  Problem problem;
};

// Messages to and from one other node. Every step has a time limit, and throws ChannelError.
class Conversation {
 public:
  Conversation() = default;
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;
  virtual ~Conversation() = default;

  virtual Async<> send(const Message& message) = 0;
  // Nothing if the peer has hung up between messages.
  virtual Async<std::optional<Message>> receive(Duration patience) = 0;
  virtual std::string far_address() const { return {}; }
  template <typename T>
  Async<T> expect(Duration patience) {
    auto message = co_await receive(patience);
    if (!message) throw ChannelError({Reason::peer_away, "the peer hung up"});
    if (!std::holds_alternative<T>(*message)) out_of_turn();
    co_return std::get<T>(std::move(*message));
  }

  [[noreturn]] static void out_of_turn() {
    throw ChannelError({Reason::version_mismatch, "the peer sent a message out of turn"});
  }
};

// A conversation in which the wanted node has answered the greeting.
struct Call {
  std::shared_ptr<Conversation> channel;
  Hello hello;
  Address address{};
  Duration clock_offset{};  // the peer's clock less this node's
};

}  // namespace fabricprobe
