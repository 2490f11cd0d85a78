#include "exporter/report/check_report/links.hpp"

#include <cmath>
#include <limits>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

bool initiator_receives(const CheckResults::Link& link) {
  return link.transfer && initiator_direction(link.transfer->operation) == Direction::receive;
}

std::optional<Rate> rate_unless_zero(float value) {
  return value > 0 ? std::optional(Rate{value}) : std::nullopt;
}

// Less is worse.
std::pair<int, double> standing_of(const CheckResults::Link& link) {
  constexpr double kEnd = std::numeric_limits<double>::infinity();
  const int verdict = link.failed() ? 0 : link.unmeasured() ? 1 : 2;
  if (const auto ratio = ratio_of(link)) return {verdict, *ratio};
  if (!link.transfer && link.latency > 0) return {verdict, -link.latency};
  return {verdict, link.failed() ? -kEnd : kEnd};
}

}  // namespace

LinkEnd sender_of(const CheckResults::Link& link) {
  return initiator_receives(link) ? LinkEnd{link.peer, link.peer_port} : LinkEnd{link.host, link.port};
}

LinkEnd receiver_of(const CheckResults::Link& link) {
  return initiator_receives(link) ? LinkEnd{link.host, link.port} : LinkEnd{link.peer, link.peer_port};
}

const CheckResults::HostPort& port_at(const CheckResults& findings, LinkEnd end) {
  static const CheckResults::HostPort unknown;
  return end.port == CheckResults::Link::kNoPort ? unknown : findings.hosts.at(end.host).ports.at(end.port);
}

const std::string& rail_of(const CheckResults& findings, const CheckResults::Link& link) {
  const auto& rail = port_at(findings, {link.host, link.port}).rail;
  return rail.empty() ? port_at(findings, {link.peer, link.peer_port}).rail : rail;
}

bool latency_only(const CheckResults& findings) {
  return std::ranges::none_of(findings.links, [](const auto& link) { return link.transfer.has_value(); });
}

std::optional<double> ratio_of(const CheckResults::Link& link) {
  if (link.bandwidth > 0 && link.expected > 0) return double{link.bandwidth} / link.expected;
  return std::nullopt;
}

bool is_worse(const CheckResults::Link& a, const CheckResults::Link& b) {
  return standing_of(a) < standing_of(b);
}

void keep_worst(std::vector<const CheckResults::Link*>& links, size_t limit) {
  const auto end = links.begin() + static_cast<ptrdiff_t>(std::min(limit, links.size()));
  // Equals stay in the order of the findings.
  std::partial_sort(links.begin(), end, links.end(), [](const auto* a, const auto* b) {
    return std::pair(standing_of(*a), a) < std::pair(standing_of(*b), b);
  });
  links.erase(end, links.end());
}

std::optional<Rate> bandwidth_of(const CheckResults::Link& link) { return rate_unless_zero(link.bandwidth); }
std::optional<Rate> expected_of(const CheckResults::Link& link) { return rate_unless_zero(link.expected); }

std::optional<Duration> latency_of(const CheckResults::Link& link) {
  if (link.latency > 0) return std::chrono::nanoseconds(std::llround(link.latency * 1e9));
  return std::nullopt;
}

Fault fault_of(const CheckResults& findings, const CheckResults::Link& link) {
  const auto& peer = findings.hosts.at(link.peer).name;
  return {.port = port_at(findings, {link.host, link.port}).id,
          .rail = rail_of(findings, link),
          .reason = *link.reason,
          .blame = link.blame,
          .transfer = link.transfer,
          .peer = peer,
          .peer_port = port_at(findings, {link.peer, link.peer_port}).id,
          .loopback = link.host == link.peer,
          .evidence = {.measured = bandwidth_of(link),
                       .expected = expected_of(link),
                       .peers = {peer},
                       .detail = findings.details.at(link.detail)}};
}

std::string end_text(const CheckResults& findings, LinkEnd end) {
  const auto& port = port_at(findings, end).id;
  const auto host = printable(findings.hosts.at(end.host).name);
  return port.device.empty() ? host : host + " " + printable(to_string(port));
}

std::string kind_text(const std::optional<TransferKind>& kind) {
  if (!kind) return "latency";
  if (kind->memory == Memory::host) return std::string(name_of(kind->operation));
  return fmt::format("{} ({})", name_of(kind->operation), name_of(kind->memory));
}

std::string verdict_text(const CheckResults::Link& link) {
  if (link.reason) return fmt::format("{} {}", link.failed() ? "FAIL" : "unmeasured", name_of(*link.reason));
  if (link.failed_attempts == 0) return "pass";
  return fmt::format("pass ({} of {} attempts failed)", link.failed_attempts, link.attempts);
}

std::string route_text(const CheckResults& findings, const CheckResults::Link& link) {
  return fmt::format("{} -> {}{}", end_text(findings, sender_of(link)), end_text(findings, receiver_of(link)),
                     link.host == link.peer ? " (loopback)" : "");
}

std::string outcome_text(const CheckResults& findings, const CheckResults::Link& link) {
  auto text = (link.transfer ? kind_text(link.transfer) + " " : "") + verdict_text(link);
  if (const auto bandwidth = bandwidth_of(link)) {
    text += ", " + to_string(*bandwidth);
    if (const auto expected = expected_of(link)) text += " of " + to_string(*expected);
  }
  if (const auto latency = latency_of(link)) text += ", round trip " + to_string(*latency);
  if (const auto& detail = findings.details.at(link.detail); !detail.empty())
    text += ": " + printable(detail);
  return text;
}

}  // namespace fabricprobe
