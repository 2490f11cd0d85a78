#include "exporter/serve/web/http_server.hpp"

#include <utility>  // Asio 1.22 uses std::exchange without it

#include <restinio/http_server.hpp>
#include <restinio/message_builders.hpp>
#include <restinio/uri_helpers.hpp>

#include "exporter/host/ports/interfaces.hpp"
#include "exporter/serve/web/client_socket.hpp"
#include "exporter/serve/web/password_check.hpp"

namespace fabricprobe {

// NOLINTBEGIN(misc-use-internal-linkage): RESTinio looks these two up by the type of the socket
void prepare_connection_and_start_read(ClientSocket&, auto&, auto start_read, auto) { start_read(); }
inline restinio::tls_socket_t* make_tls_socket_pointer_for_state_listener(ClientSocket&) { return nullptr; }
// NOLINTEND(misc-use-internal-linkage)

namespace {

struct Traits : restinio::default_single_thread_traits_t {
  using stream_socket_t = ClientSocket;
  // Clients must not use up the descriptors that probes need.
  static constexpr bool use_connection_count_limiter = true;
};

constexpr size_t kMostClients = 512;

HttpResponse answer(const restinio::request_t& request, const HttpHandler& handler) {
  const auto& header = request.header();
  if (header.method() != restinio::http_method_get() && header.method() != restinio::http_method_head()) {
    return {.status = 405, .body = "only GET and HEAD\n"};
  }
  HttpRequest parsed{.path = std::string(header.path())};
  const auto query = restinio::try_parse_query<restinio::parse_query_traits::relaxed>(header.query());
  if (!query) return {.status = 400, .body = "bad query string\n"};
  for (const auto& [name, value] : *query) parsed.query.emplace(name, value);
  return handler(parsed);
}

}  // namespace

struct HttpServer::State {
  void receive(const restinio::request_handle_t& request) {
    if (request->header().path().starts_with("/-/")) {
      reply(*request, answer(*request, handler));
      return;
    }
    password_check.check(request->header().get_field_or(restinio::http_field::authorization, ""),
                         request->remote_endpoint().address().to_string(),
                         [this, request](Entry entry) { reply(*request, answer_if(entry, *request)); });
  }

  HttpResponse answer_if(Entry entry, const restinio::request_t& request) {
    if (entry == Entry::denied) return {.status = 401, .body = "a user name and password are needed\n"};
    if (entry == Entry::crowded) return {.status = 429, .body = "too many passwords are being checked\n"};
    if (!clients.make_room()) return {.status = 503, .body = "too many answers are under way\n"};
    return answer(request, handler);
  }

  void reply(restinio::request_t& request, HttpResponse response) {
    const auto* phrase = http_status_str(static_cast<http_status>(response.status));
    auto builder = request.create_response<restinio::user_controlled_output_t>(
        {restinio::http_status_code_t(response.status), phrase});
    builder.append_header(restinio::http_field::content_type, std::string(response.content_type));
    builder.append_header("X-Content-Type-Options", "nosniff");
    builder.append_header("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'");
    if (response.status == 401) builder.append_header("WWW-Authenticate", R"(Basic realm="fabricprobe")");
    builder.set_content_length(response.body.size());
    if (request.header().method() != restinio::http_method_head())
      builder.set_body(clients.hold(std::move(response.body)));
    builder.done();
  }

  asio::io_context& loop;
  HttpHandler handler;
  WebClients& clients = asio::use_service<WebClients>(loop);
  PasswordCheck password_check{loop};
  std::optional<restinio::http_server_t<Traits>> server;
};

HttpServer::HttpServer(asio::io_context& loop, HttpHandler handler)
    : state_(new State{loop, std::move(handler)}) {}

HttpServer::~HttpServer() = default;

void HttpServer::set_access(WebAccess access) {
  state_->clients.tls = std::move(access.tls);
  state_->password_check.set_users(std::move(access.users));
}

Result<void> HttpServer::listen(const ListenAddress& address) {
  const auto host = asio::ip::make_address(address.host.empty() ? every_address() : address.host);
  restinio::server_settings_t<Traits> settings;
  settings.address(host)
      .port(address.port)
      .protocol(host.is_v6() ? asio::ip::tcp::v6() : asio::ip::tcp::v4())
      .acceptor_options_setter([host](auto& options) {
        options.set_option(asio::socket_base::reuse_address(true));
        if (host.is_v6()) options.set_option(asio::ip::v6_only(false));
      })
      .max_parallel_connections(kMostClients)
      .read_next_http_message_timelimit(10s)
      .write_http_response_timelimit(10s)
      .incoming_http_msg_limits(restinio::incoming_http_msg_limits_t()
                                    .max_url_size(2 * kKiB)
                                    .max_field_name_size(128)
                                    .max_field_value_size(4 * kKiB)
                                    .max_field_count(40)
                                    .max_body_size(kKiB))
      .request_handler([this](const restinio::request_handle_t& request) {
        state_->receive(request);
        return restinio::request_accepted();
      });
  try {
    state_->server.emplace(restinio::external_io_context(state_->loop), std::move(settings)).open_sync();
  } catch (const std::system_error& failed) {
    return error("cannot listen on {}:{}: {}; stop what uses it, or change web.listen", address.host,
                 address.port, failed.code().message());
  }
  return {};
}

}  // namespace fabricprobe
