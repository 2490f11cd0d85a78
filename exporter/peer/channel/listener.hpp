#pragma once

#include <functional>
#include <list>

#include "exporter/config/settings/config.hpp"
#include "exporter/peer/channel/channel.hpp"

namespace fabricprobe {

// Takes control connections, and hands on those that prove a cluster key.
class Listener {
 public:
  using Handler = std::function<Async<>(Channel&)>;

  Listener(asio::io_context& loop, Handler handler) : loop_(loop), handler_(std::move(handler)) {}

  // Port 0 picks a free one. May be called again, to move.
  Result<uint16_t> listen(const ListenAddress& address);
  void set_keys(std::vector<Key> keys) { keys_ = std::move(keys); }

 private:
  Async<> accept_all(std::shared_ptr<asio::ip::tcp::acceptor> acceptor);
  Async<> serve(std::shared_ptr<Channel> channel);

  asio::io_context& loop_;
  Handler handler_;
  std::vector<Key> keys_;
  std::shared_ptr<asio::ip::tcp::acceptor> acceptor_;
  std::list<std::shared_ptr<Channel>> strangers_;  // yet to prove a key, the oldest first
  size_t peers_ = 0;
};

}  // namespace fabricprobe
