#pragma once

#include "exporter/host/threads/future.hpp"
#include "exporter/serve/web/access.hpp"
#include "probe/hardware/gid.hpp"

namespace fabricprobe {

// Asks other nodes' web ports.
class HttpClient {
 public:
  struct Options {
    uint16_t port = 0;
    // With either, it speaks TLS. A server passes if it shows that very certificate, or else one for its name
    // from that authority or one of the system's.
    std::filesystem::path cert_file;
    std::filesystem::path ca_file;
    std::string user;
    std::string password;
  };

  static Result<HttpClient> make(const Options& options);

  // An error does not name the host, so that equal ones can be counted.
  Async<Result<std::string>> get(std::string host, std::vector<Address> addresses, std::string path,
                                 Time limit) const;

 private:
  uint16_t port_ = 0;
  std::shared_ptr<asio::ssl::context> tls_;
  std::string own_certificate_;
  std::string authorization_;
};

}  // namespace fabricprobe
