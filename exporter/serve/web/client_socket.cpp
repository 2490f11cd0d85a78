#include "exporter/serve/web/client_socket.hpp"

#include <poll.h>

namespace fabricprobe {
namespace {

constexpr size_t kHeldBytesForSlowReaders = 16 * kMiB;
constexpr size_t kMostHeldBytes = 32 * kMiB;
// Left alone, the kernel grows each connection's buffer to megabytes.
constexpr int kSendBufferBytes = 64 * kKiB;

bool takes_more(asio::ip::tcp::socket& socket) {
  pollfd watched{.fd = socket.native_handle(), .events = POLLOUT};
  return ::poll(&watched, 1, 0) != 0;
}

}  // namespace

std::shared_ptr<std::string> WebClients::hold(std::string body) {
  held_bytes_ += body.size();
  return {new std::string(std::move(body)), [this](const std::string* sent) {
            held_bytes_ -= sent->size();
            delete sent;
          }};
}

bool WebClients::make_room() {
  if (held_bytes_ < kHeldBytesForSlowReaders) return true;
  for (auto* socket : sockets) {
    if (std::error_code ignored; !takes_more(*socket))
      socket->shutdown(asio::socket_base::shutdown_both, ignored);
  }
  return held_bytes_ < kMostHeldBytes;
}

void ClientSocket::begin_once() {
  if (!clients_.sockets.insert(&tcp_).second) return;
  std::error_code ignored;
  tcp_.set_option(asio::socket_base::send_buffer_size(kSendBufferBytes), ignored);
  // TLS sends header and body as two records, and the second would wait for a delayed ACK.
  tcp_.set_option(asio::ip::tcp::no_delay(true), ignored);
  if (!clients_.tls) return;
  tls_ = std::make_unique<asio::ssl::stream<asio::ip::tcp::socket&>>(tcp_, *clients_.tls);
  // The first read now shakes hands, under the time limit for a request.
  SSL_set_accept_state(tls_->native_handle());
}

}  // namespace fabricprobe
