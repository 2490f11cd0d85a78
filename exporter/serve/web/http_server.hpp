#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "exporter/serve/web/access.hpp"

namespace asio {
class io_context;
}

namespace fabricprobe {

struct HttpRequest {
  std::string path;
  std::map<std::string, std::string> query;
};

struct HttpResponse {
  uint16_t status = 200;
  std::string_view content_type = "text/plain; charset=utf-8";
  std::string body;
};

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

// A read-only web server on the caller's loop. Paths under /-/ are for health probes, and need no password.
class HttpServer {
 public:
  HttpServer(asio::io_context& loop, HttpHandler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  Result<void> listen(const ListenAddress& address);
  // Users apply from the next request on, and TLS from the next connection.
  void set_access(WebAccess access);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace fabricprobe
