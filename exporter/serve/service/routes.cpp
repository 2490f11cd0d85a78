#include "exporter/serve/service/routes.hpp"

#include "exporter/report/node_status/documents.hpp"
#include "exporter/report/node_status/metrics.hpp"
#include "exporter/report/node_status/status_page.hpp"
#include "exporter/report/node_status/targets.hpp"

namespace fabricprobe {
namespace {

constexpr std::string_view kJsonType = "application/json";

Result<LinksQuery> parse_links_query(const HttpRequest& request) {
  LinksQuery query;
  for (const auto& [name, value] : request.query) {
    if (name == "limit") {
      query.limit = parse_number<size_t>(value).value_or(0);
      if (query.limit < 1 || query.limit > LinksQuery::kMaxLimit)
        return error("limit must be 1 to {}", LinksQuery::kMaxLimit);
    } else if (name == "after") {
      query.after = value;
    } else if (name == "peer") {
      query.peer = lower(value);
    } else if (name == "failing" && (value == "true" || value == "false")) {
      query.failing_only = value == "true";
    } else {
      return error("'{}' is not understood; the parameters are limit, after, peer and failing=true",
                   printable(name));
    }
  }
  return query;
}

}  // namespace

HttpResponse route(const HttpRequest& request, const Overview& overview, ExportedLinks& exported) {
  const auto& path = request.path;
  if (path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = render_metrics(overview, exported.rows(overview.node, overview.now.steady))};
  }
  if (path == "/-/healthy") return {.body = "healthy\n"};
  if (path == "/-/ready") {
    return overview.last_scan ? HttpResponse{.body = "ready\n"}
                              : HttpResponse{.status = 503, .body = "reading the ports\n"};
  }
  if (path == "/") {
    const auto peer = request.query.find("peer");
    return {.content_type = "text/html; charset=utf-8",
            .body = status_page(overview, peer == request.query.end() ? "" : lower(trim(peer->second)))};
  }
  if (path == "/api/v1/targets") return {.content_type = kJsonType, .body = discovery_targets(overview)};
  if (path == "/api/v1/status")
    return {.content_type = kJsonType, .body = dump(status_document(overview)) + "\n"};
  if (path == "/api/v1/links") {
    const auto query = parse_links_query(request);
    if (!query) return {.status = 400, .body = query.error() + "\n"};
    return {.content_type = kJsonType, .body = links_page(overview, *query)};
  }
  return {.status = 404, .body = "not found; try /metrics\n"};
}

}  // namespace fabricprobe
