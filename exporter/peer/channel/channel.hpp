#pragma once

#include "exporter/config/settings/keys.hpp"
#include "exporter/core/messages/messages.hpp"
#include "exporter/host/threads/future.hpp"

#include <asio/ip/tcp.hpp>

namespace fabricprobe {

// The conversation cannot go on. That is always a skip, never a verdict on a link.
struct ChannelError : std::exception {
  explicit ChannelError(Problem why) : problem(std::move(why)) {}
  const char* what() const noexcept override { return problem.detail.c_str(); }

  Problem problem;
};

// An authenticated connection that carries messages. Every step has a time limit, and throws ChannelError.
class Channel {
 public:
  explicit Channel(asio::ip::tcp::socket socket);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  Async<> connect(asio::ip::tcp::endpoint peer, Key key, Time limit);
  Async<> accept(std::vector<Key> keys, Time limit);

  Async<> send(const Message& message) { return send_frame(encode(message)); }
  // Nothing if the peer has hung up between messages.
  Async<std::optional<Message>> receive(Duration patience);
  template <typename T>
  Async<T> expect(Duration patience) {
    auto message = co_await receive(patience);
    if (!message || !std::holds_alternative<T>(*message)) throw_unexpected(message.has_value());
    co_return std::get<T>(std::move(*message));
  }

  // Ends whatever step is under way.
  void close();

 private:
  struct State;

  Async<> send_frame(std::string text);
  Async<> shake_hands(bool as_client);
  void limit_to(Time limit);
  void check(std::error_code status) const;
  [[noreturn]] static void throw_unexpected(bool got_a_message);

  std::shared_ptr<State> state_;
};

}  // namespace fabricprobe
