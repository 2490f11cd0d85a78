#pragma once

#include "exporter/config/settings/keys.hpp"
#include "exporter/peer/meeting/conversation.hpp"

#include <asio/ip/tcp.hpp>

namespace fabricprobe {

// A conversation over an authenticated connection.
class Channel final : public Conversation {
 public:
  explicit Channel(asio::ip::tcp::socket socket);
  ~Channel() override;

  Async<> connect(asio::ip::tcp::endpoint peer, Key key, Time limit);
  Async<> accept(std::vector<Key> keys, Time limit);

  Async<> send(const Message& message) override { return send_frame(encode(message)); }
  Async<std::optional<Message>> receive(Duration patience) override;

  std::string far_address() const override;

  // Ends whatever step is under way.
  void close();

 private:
  struct State;

  Async<> send_frame(std::string text);
  Async<> shake_hands(bool as_client);
  void limit_to(Time limit);
  void check(std::error_code status) const;

  std::shared_ptr<State> state_;
};

}  // namespace fabricprobe
