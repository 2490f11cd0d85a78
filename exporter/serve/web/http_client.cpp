#include "exporter/serve/web/http_client.hpp"

#include <asio/connect.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/ssl.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <restinio/utils/base64.hpp>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kLongestAnswer = 4 * kMiB;

std::string fingerprint_of(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  X509_digest(certificate, EVP_sha256(), digest.data(), &size);
  return {digest.begin(), digest.begin() + size};
}

// The server closes the connection after its answer.
Async<std::string> exchange(auto& stream, std::string request) {
  co_await asio::async_write(stream, asio::buffer(request), asio::use_awaitable);
  std::string answer;
  std::error_code end;
  co_await asio::async_read(stream, asio::dynamic_buffer(answer, kLongestAnswer),
                            asio::redirect_error(asio::use_awaitable, end));
  co_return answer;
}

Result<std::string> body_of(const std::string& answer) {
  const auto head = answer.find("\r\n\r\n");
  if (!answer.starts_with("HTTP/1.") || head == std::string::npos)
    return error("no HTTP answer; if it has TLS, give --ca-file");
  const auto status = answer.substr(9, 3);
  if (status == "401") return error("it wants a password; check --user and --password-file");
  if (status != "200") return error("HTTP status {}", printable(status));
  return answer.substr(head + 4);
}

}  // namespace

Result<HttpClient> HttpClient::make(const Options& options) {
  HttpClient client;
  client.port_ = options.port;
  if (!options.user.empty())
    client.authorization_ =
        fmt::format("Authorization: Basic {}\r\n",
                    restinio::utils::base64::encode(options.user + ":" + options.password));
  if (options.cert_file.empty() && options.ca_file.empty()) return client;

  client.tls_ = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
  client.tls_->set_default_verify_paths();
  client.tls_->set_verify_mode(asio::ssl::verify_peer);
  const auto& file = options.ca_file.empty() ? options.cert_file : options.ca_file;
  std::error_code failed;
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_file(file.c_str(), "r"), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> first(
      source ? PEM_read_bio_X509(source.get(), nullptr, nullptr, nullptr) : nullptr, X509_free);
  if (!first || client.tls_->load_verify_file(file, failed))
    return error("{}: no certificate can be read there", file.string());
  client.own_certificate_ = fingerprint_of(first.get());
  return client;
}

Async<Result<std::string>> HttpClient::get(std::string host, std::vector<Address> addresses, std::string path,
                                           Time limit) const {
  using asio::ip::tcp;
  const auto executor = co_await asio::this_coro::executor;
  const auto socket = std::make_shared<tcp::socket>(executor);
  asio::steady_timer deadline(executor, limit);
  deadline.async_wait([socket](std::error_code) { socket->close(); });
  std::vector<tcp::endpoint> endpoints;
  endpoints.reserve(addresses.size());
  for (const auto& address : addresses)
    endpoints.emplace_back(asio::ip::make_address(to_string(address)), port_);
  auto request =
      fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n{}\r\n", path, host, authorization_);

  Result<std::string> answer;
  try {
    co_await asio::async_connect(*socket, endpoints, asio::use_awaitable);
    if (tls_) {
      asio::ssl::stream<tcp::socket&> stream(*socket, *tls_);
      stream.set_verify_callback([&](bool trusted, asio::ssl::verify_context& context) {
        return fingerprint_of(X509_STORE_CTX_get0_cert(context.native_handle())) == own_certificate_ ||
               asio::ssl::host_name_verification(host)(trusted, context);
      });
      co_await stream.async_handshake(asio::ssl::stream_base::client, asio::use_awaitable);
      answer = co_await exchange(stream, std::move(request));
    } else {
      answer = co_await exchange(*socket, std::move(request));
    }
  } catch (const std::system_error& failure) {
    answer = error("{}", lower(failure.code().message()));
  }
  if (!socket->is_open() && Clock::now() >= limit) co_return error("no answer in time");
  co_return answer.and_then(body_of);
}

}  // namespace fabricprobe
