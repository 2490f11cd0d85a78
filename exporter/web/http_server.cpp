#include "exporter/web/http_server.hpp"

#include <utility>  // Asio 1.22 uses std::exchange without it

#include <restinio/http_server.hpp>
#include <restinio/message_builders.hpp>
#include <restinio/uri_helpers.hpp>

#include "exporter/local/interfaces.hpp"

namespace fabricprobe {
namespace {

struct Traits : restinio::default_single_thread_traits_t {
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

auto reply(const restinio::request_handle_t& request, HttpResponse response) {
  const auto* phrase = http_status_str(static_cast<http_status>(response.status));
  auto builder = request->create_response<restinio::user_controlled_output_t>(
      {restinio::http_status_code_t(response.status), phrase});
  builder.append_header(restinio::http_field::content_type, std::string(response.content_type));
  builder.append_header("X-Content-Type-Options", "nosniff");
  builder.set_content_length(response.body.size());
  if (request->header().method() != restinio::http_method_head()) builder.set_body(std::move(response.body));
  return builder.done();
}

}  // namespace

Result<std::shared_ptr<void>> serve_http(asio::io_context& loop, const ListenAddress& address,
                                         HttpHandler handler) {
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
      .request_handler([handler = std::move(handler)](const restinio::request_handle_t& request) {
        return reply(request, answer(*request, handler));
      });
  auto server = std::make_shared<restinio::http_server_t<Traits>>(restinio::external_io_context(loop),
                                                                  std::move(settings));
  try {
    server->open_sync();
  } catch (const std::system_error& failed) {
    return error("cannot listen on {}:{}: {}; stop what uses it, or change web.listen", address.host,
                 address.port, failed.code().message());
  }
  return server;
}

}  // namespace fabricprobe
