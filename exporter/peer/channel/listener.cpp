#include "exporter/peer/channel/listener.hpp"

#include <spdlog/spdlog.h>

#include <asio/ip/v6_only.hpp>

#include "exporter/host/ports/interfaces.hpp"

namespace fabricprobe {
namespace {

// Each connection holds some 100 KiB of TLS buffers.
constexpr size_t kMostStrangers = 64;
constexpr size_t kMostPeers = 96;
constexpr Duration kHandshakePatience = 3s;

}  // namespace

Result<uint16_t> Listener::listen(const ListenAddress& address) {
  const asio::ip::tcp::endpoint endpoint(
      asio::ip::make_address(address.host.empty() ? every_address() : address.host), address.port);
  auto acceptor = std::make_shared<asio::ip::tcp::acceptor>(loop_);
  try {
    acceptor->open(endpoint.protocol());
    acceptor->set_option(asio::socket_base::reuse_address(true));
    if (endpoint.address().is_v6()) acceptor->set_option(asio::ip::v6_only(false));
    acceptor->bind(endpoint);
    acceptor->listen();
  } catch (const std::system_error& failed) {
    return error("cannot listen on control port {}: {}; stop what uses it, or change control.port",
                 address.port, failed.code().message());
  }
  if (const auto old = std::exchange(acceptor_, acceptor)) old->close();
  detach(loop_, accept_all(acceptor));
  return acceptor->local_endpoint().port();
}

Async<> Listener::accept_all(std::shared_ptr<asio::ip::tcp::acceptor> acceptor) {
  while (acceptor->is_open()) {
    std::error_code status;
    auto socket = co_await acceptor->async_accept(asio::redirect_error(asio::use_awaitable, status));
    if (status) {
      co_await sleep_for(100ms);  // out of descriptors, most likely
      continue;
    }
    // The oldest makes way, so that stalled connections cannot lock real peers out.
    if (strangers_.size() == kMostStrangers) {
      strangers_.front()->close();
      strangers_.pop_front();
    }
    detach(loop_, serve(strangers_.emplace_back(std::make_shared<Channel>(std::move(socket)))));
  }
}

Async<> Listener::serve(std::shared_ptr<Channel> channel) {
  bool counted = false;
  try {
    co_await channel->accept(keys_, Clock::now() + kHandshakePatience);
    strangers_.remove(channel);
    counted = peers_ < kMostPeers;
    peers_ += counted;
    if (counted) co_await handler_(*channel);
  } catch (const ChannelError& ended) {
    spdlog::debug("a control connection ended: {}", ended.what());
  }
  strangers_.remove(channel);
  peers_ -= counted;
}

}  // namespace fabricprobe
