#pragma once

#include <asio/local/stream_protocol.hpp>
#include <filesystem>
#include <functional>

#include "exporter/host/threads/future.hpp"
#include "probe/base/result.hpp"

namespace fabricprobe {

// Answers commands on this node through a Unix socket: one line in, one answer out. Anyone may ask;
// `trusted` says whether the caller is root or this process's own user.
class LocalSocket {
 public:
  using Handler = std::function<Async<std::string>(std::string request, bool trusted)>;

  LocalSocket(asio::io_context& loop, std::filesystem::path path, Handler handler)
      : loop_(loop), path_(std::move(path)), handler_(std::make_shared<const Handler>(std::move(handler))) {}

  // Whether some process listens there.
  bool taken() const;
  // May be called again, once the socket's file is gone. A socket that is taken is left alone.
  Result<void> listen();

 private:
  asio::io_context& loop_;
  const std::filesystem::path path_;
  std::shared_ptr<const Handler> handler_;
  std::shared_ptr<asio::local::stream_protocol::acceptor> acceptor_;
};

}  // namespace fabricprobe
