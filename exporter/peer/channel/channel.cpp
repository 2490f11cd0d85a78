#include "exporter/peer/channel/channel.hpp"

#include <asio/read.hpp>
#include <asio/ssl.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>

#include "exporter/peer/channel/psk.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kSendPatience = 5s;

asio::ssl::context& tls_context() {
  static auto context = [] {
    asio::ssl::context made(asio::ssl::context::tls);
    require_psk(made.native_handle());
    return made;
  }();
  return context;
}

auto into(std::error_code& status) { return asio::redirect_error(asio::use_awaitable, status); }

}  // namespace

struct Channel::State {
  explicit State(asio::ip::tcp::socket socket)
      : stream(std::move(socket), tls_context()), watchdog(stream.get_executor()) {}

  void close() {
    std::error_code ignored;
    stream.next_layer().close(ignored);
  }

  asio::ssl::stream<asio::ip::tcp::socket> stream;
  asio::steady_timer watchdog;
  bool timed_out = false;
  std::vector<Key> keys;
};

std::string Channel::far_address() const {
  std::error_code gone;
  return to_string(parse_address(state_->stream.next_layer().remote_endpoint(gone).address().to_string())
                       .value_or(Address()));
}

Channel::Channel(asio::ip::tcp::socket socket) : state_(std::make_shared<State>(std::move(socket))) {}
Channel::~Channel() = default;

void Channel::close() { state_->close(); }

void Channel::limit_to(Time limit) {
  state_->watchdog.expires_at(limit);
  if (limit == Time::max()) return;
  state_->watchdog.async_wait([weak = std::weak_ptr(state_)](std::error_code) {
    const auto state = weak.lock();
    if (!state || state->watchdog.expiry() > Clock::now()) return;
    state->timed_out = true;
    state->close();
  });
}

void Channel::check(std::error_code status) const {
  if (status)
    throw ChannelError({Reason::peer_away, state_->timed_out ? "no answer in time" : status.message()});
}

Async<> Channel::connect(asio::ip::tcp::endpoint peer, Key key, Time limit) {
  state_->keys.assign(1, key);
  limit_to(limit);
  std::error_code status;
  co_await state_->stream.next_layer().async_connect(peer, into(status));
  check(status);
  co_await shake_hands(true);
}

Async<> Channel::accept(std::vector<Key> keys, Time limit) {
  state_->keys = std::move(keys);
  limit_to(limit);
  co_await shake_hands(false);
}

Async<> Channel::shake_hands(bool as_client) {
  auto& stream = state_->stream;
  std::error_code status;
  stream.next_layer().set_option(asio::ip::tcp::no_delay(true), status);
  use_keys(stream.native_handle(), state_->keys);
  const auto side = as_client ? asio::ssl::stream_base::client : asio::ssl::stream_base::server;
  co_await stream.async_handshake(side, into(status));
  if (status.category() == asio::error::get_ssl_category() ||
      (!status && !proved_key(stream.native_handle()))) {
    throw ChannelError(
        {Reason::key_mismatch, "the cluster keys differ: copy the same key file to every node"});
  }
  check(status);
}

Async<> Channel::send_frame(std::string text) {
  const uint32_t size = htobe32(text.size());
  text.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  limit_to(Clock::now() + kSendPatience);
  std::error_code status;
  co_await asio::async_write(state_->stream, asio::buffer(text), into(status));
  check(status);
  limit_to(Time::max());
}

Async<std::optional<Message>> Channel::receive(Duration patience) {
  limit_to(Clock::now() + patience);
  std::error_code status;
  uint32_t size = 0;
  co_await asio::async_read(state_->stream, asio::buffer(&size, sizeof size), into(status));
  if (status == asio::error::eof || status == asio::ssl::error::stream_truncated) co_return std::nullopt;
  check(status);
  if (be32toh(size) > kMaxMessageSize)
    throw ChannelError({Reason::version_mismatch, "the peer's message is too large"});

  std::string text(be32toh(size), '\0');
  co_await asio::async_read(state_->stream, asio::buffer(text), into(status));
  check(status);
  limit_to(Time::max());
  auto message = decode(text);
  if (!message) throw ChannelError(message.error());
  co_return std::move(*message);
}

}  // namespace fabricprobe
