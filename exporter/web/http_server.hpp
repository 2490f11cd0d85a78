#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "exporter/config/config.hpp"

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

// A read-only web server on the caller's loop. It serves for as long as the handle is kept.
using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;
Result<std::shared_ptr<void>> serve_http(asio::io_context& loop, const ListenAddress& address,
                                         HttpHandler handler);

}  // namespace fabricprobe
