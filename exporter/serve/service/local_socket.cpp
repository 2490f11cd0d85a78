#include "exporter/serve/service/local_socket.hpp"

#include <sys/stat.h>

#include <asio/local/stream_protocol.hpp>
#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

using Local = asio::local::stream_protocol;
using LocalHandler = LocalSocket::Handler;

// Users of the node must not be able to hold the exporter's descriptors.
constexpr int64_t kMostUntrusted = 16;
constexpr Duration kUntrustedPatience = 1s;

Async<> answer_caller(std::shared_ptr<Local::socket> socket, std::shared_ptr<const LocalHandler> handler,
                      bool trusted) {
  asio::steady_timer watchdog(socket->get_executor(),
                              trusted ? Time::max() : Clock::now() + kUntrustedPatience);
  watchdog.async_wait([socket](std::error_code ignored) { socket->close(ignored); });
  std::error_code failed;
  std::string request;
  co_await asio::async_read_until(*socket, asio::dynamic_buffer(request, 256), '\n',
                                  asio::redirect_error(asio::use_awaitable, failed));
  if (failed) co_return;
  const auto answer = co_await (*handler)(std::string(trim(request)), trusted);
  co_await asio::async_write(*socket, asio::buffer(answer),
                             asio::redirect_error(asio::use_awaitable, failed));
}

Async<> accept_callers(asio::io_context& loop, std::shared_ptr<Local::acceptor> acceptor,
                       std::shared_ptr<const LocalHandler> handler) {
  while (acceptor->is_open()) {
    std::error_code failed;
    const auto socket = std::make_shared<Local::socket>(loop);
    co_await acceptor->async_accept(*socket, asio::redirect_error(asio::use_awaitable, failed));
    ucred caller{};
    socklen_t size = sizeof caller;
    if (failed || ::getsockopt(socket->native_handle(), SOL_SOCKET, SO_PEERCRED, &caller, &size) != 0) {
      co_await sleep_for(100ms);
      continue;
    }
    const bool trusted = caller.uid == 0 || caller.uid == ::geteuid();
    // Each caller holds one reference.
    if (trusted || handler.use_count() <= kMostUntrusted)
      detach(loop, answer_caller(socket, handler, trusted));
  }
}

}  // namespace

// The socket of an exporter that has ended refuses.
bool LocalSocket::taken() const {
  if (path_.native().size() >= sizeof sockaddr_un().sun_path) return false;
  const Local::endpoint address(path_.string());
  Local::socket caller(loop_, Local());
  caller.non_blocking(true);
  // EAGAIN is a full backlog.
  return ::connect(caller.native_handle(), address.data(), address.size()) == 0 || errno == EAGAIN;
}

Result<void> LocalSocket::listen() {
  try {
    if (taken()) return error("another exporter answers at {}", path_.string());
    std::filesystem::create_directories(path_.parent_path());
    std::filesystem::remove(path_);
    const auto acceptor = std::make_shared<Local::acceptor>(loop_, Local::endpoint(path_.string()));
    ::chmod(path_.c_str(), 0666);
    if (const auto old = std::exchange(acceptor_, acceptor)) old->close();
    detach(loop_, accept_callers(loop_, acceptor, handler_));
    return {};
  } catch (const std::system_error& failed) {
    return error("cannot listen on {}: {}", path_.string(), failed.code().message());
  }
}

}  // namespace fabricprobe
