#pragma once

#include <utility>  // Asio 1.22 uses std::exchange without it

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl.hpp>
#include <set>

#include "probe/base/units.hpp"

namespace fabricprobe {

// What the web port's connections share. It is a service of the loop, since RESTinio gives a new socket
// nothing else.
class WebClients : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit WebClients(asio::execution_context& loop) : service(loop) {}

  // Counts an answer's bytes for as long as the result is kept.
  std::shared_ptr<std::string> hold(std::string body);
  // Hangs up on clients that do not read, if answers have piled up. Says whether there is room for another.
  bool make_room();

  std::shared_ptr<asio::ssl::context> tls;  // for new connections
  std::set<asio::ip::tcp::socket*> sockets;

 private:
  void shutdown() override {}

  size_t held_bytes_ = 0;
};

// A connection with or without TLS. RESTinio's own TLS socket would compile the whole server a second time,
// could not take a renewed certificate, and puts no time limit on the handshake.
class ClientSocket {
 public:
  using executor_type = asio::ip::tcp::socket::executor_type;

  explicit ClientSocket(asio::io_context& loop) : clients_(asio::use_service<WebClients>(loop)), tcp_(loop) {}
  // Only before the first read.
  ClientSocket(ClientSocket&& other) noexcept : clients_(other.clients_), tcp_(std::move(other.tcp_)) {}
  ClientSocket& operator=(ClientSocket&&) = delete;
  ~ClientSocket() { clients_.sockets.erase(&tcp_); }

  asio::ip::tcp::socket& lowest_layer() { return tcp_; }
  executor_type get_executor() { return tcp_.get_executor(); }
  bool is_open() const { return tcp_.is_open(); }
  void cancel(auto&... status) { tcp_.cancel(status...); }
  void shutdown(asio::socket_base::shutdown_type what, std::error_code& status) {
    tcp_.shutdown(what, status);
  }
  void close() { tcp_.close(); }

  template <typename Handler>
  void async_read_some(const auto& buffers, Handler&& handler) {
    begin_once();
    if (tls_) {
      tls_->async_read_some(buffers, std::forward<Handler>(handler));
    } else {
      tcp_.async_read_some(buffers, std::forward<Handler>(handler));
    }
  }

  template <typename Handler>
  void async_write_some(const auto& buffers, Handler&& handler) {
    if (tls_) {
      tls_->async_write_some(buffers, std::forward<Handler>(handler));
    } else {
      tcp_.async_write_some(buffers, std::forward<Handler>(handler));
    }
  }

 private:
  void begin_once();

  WebClients& clients_;
  asio::ip::tcp::socket tcp_;
  std::unique_ptr<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
};

}  // namespace fabricprobe
