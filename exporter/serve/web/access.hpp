#pragma once

#include <map>
#include <memory>
#include <string>

#include "exporter/config/settings/config.hpp"

namespace asio::ssl {
class context;
}

namespace fabricprobe {

using PasswordHashes = std::map<std::string, std::string>;  // by user

// Who may use the web port, and how.
struct WebAccess {
  std::shared_ptr<asio::ssl::context> tls;  // null for plain HTTP
  PasswordHashes users;                     // empty to let everyone in
};

// Blocks.
Result<WebAccess> read_web_access(const Config& config);

}  // namespace fabricprobe
