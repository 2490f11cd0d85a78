#pragma once

#include "exporter/core/sweep/check_results.hpp"

// Results that no sweep made.

namespace fabricprobe::made_up {

constexpr float kExpected = 12e9;
inline const std::string kHostile =
    "</script><img src=x onerror=\"document.title='run'\"><!--{0}&lt;\x1b[2J\xff";

struct Shape {
  uint32_t hosts = 4;
  uint8_t rails = 2;
  std::vector<std::optional<TransferKind>> kinds{TransferKind{}};
  bool quick = false;  // each host with one other
};

// All pairs of gpu001, gpu002 and so on, at 96% to 98% of what is expected.
inline CheckResults healthy(const Shape& shape) {
  CheckResults findings{
      .command = "fabricprobe check", .pass_ratio = 0.9, .began = WallTime(1'800'000'000s), .took = 2500ms};
  for (uint32_t host = 0; host < shape.hosts; ++host) {
    auto& ports =
        findings.hosts.emplace_back(CheckResults::Host{.name = fmt::format("gpu{:03}", host + 1)}).ports;
    for (uint8_t rail = 0; rail < shape.rails; ++rail) {
      ports.push_back({{fmt::format("mlx5_{}", rail), 1}, std::to_string(rail), rail % 2});
      const uint32_t first = shape.quick ? host ^ 1 : 0;
      for (uint32_t peer = first; peer < (shape.quick ? first + 1 : shape.hosts); ++peer) {
        if (peer == host) continue;
        const auto noise = static_cast<float>((host + 2 * peer) % 3);
        for (const auto& kind : shape.kinds) {
          findings.links.push_back({.host = host,
                                    .peer = peer,
                                    .port = rail,
                                    .peer_port = rail,
                                    .transfer = kind,
                                    .bandwidth = kind ? kExpected * (0.98F - 0.01F * noise) : 0,
                                    .expected = kind ? kExpected : 0,
                                    .latency = 4e-6F + 1e-7F * noise,
                                    .attempts = 1});
        }
      }
    }
  }
  return findings;
}

inline void fail(CheckResults::Link& link, float ratio, Blame blame) {
  link.reason = !link.transfer ? Reason::latency : ratio > 0 ? Reason::slow : Reason::unreachable;
  link.blame = blame;
  link.bandwidth = link.expected * ratio;
  link.latency = ratio > 0 ? link.latency / ratio : 0;
  link.attempts = link.failed_attempts = 3;
}

inline void skip(CheckResults& findings, CheckResults::Link& link, Reason reason, const std::string& detail) {
  if (findings.details.back() != detail) findings.details.push_back(detail);
  link.reason = reason;
  link.detail = findings.details.size() - 1;
  link.bandwidth = link.latency = 0;
}

// One port sends at 45%.
inline void slow_sender(CheckResults& findings, uint32_t host, uint8_t port) {
  for (auto& link : findings.links) {
    const bool read = link.transfer && link.transfer->operation == Operation::read;
    if (link.port == port && (read ? link.peer : link.host) == host) {
      fail(link, 0.45F, read ? Blame::peer : Blame::local);
    }
  }
  const auto& [id, rail, numa_node, neighbor, facts] = findings.hosts[host].ports[port];
  findings.suspects.push_back(
      {host,
       {.port = id,
        .rail = rail,
        .direction = Direction::transmit,
        .evidence = {.measured = Rate{kExpected * 0.45}, .expected = Rate{kExpected}}}});
}

inline void busy_port(CheckResults& findings, uint32_t host, uint8_t port, const std::string& detail) {
  for (auto& link : findings.links) {
    if (link.port == port && (link.host == host || link.peer == host))
      skip(findings, link, Reason::busy, detail);
  }
}

inline void unreachable_host(CheckResults& findings, uint32_t host, const std::string& error) {
  findings.hosts[host].unreachable = error;
  findings.hosts[host].ports.clear();
  for (auto& link : findings.links) {
    if (link.host == host) link.port = CheckResults::Link::kNoPort;
    if (link.peer == host) link.peer_port = CheckResults::Link::kNoPort;
    if (link.host == host || link.peer == host) skip(findings, link, Reason::peer_away, "");
  }
}

// The second host has a slow port and the third a busy one. The last is away. The first link is dead, and in
// a large cluster one switch has a slow uplink.
inline CheckResults troubled(const Shape& shape) {
  auto findings = healthy(shape);
  for (auto& link : findings.links) {
    if (link.port == 0 && link.host / 16 == 6 && link.peer / 16 == 10) fail(link, 0.7F, Blame::switch_);
  }
  fail(findings.links.front(), 0, Blame::path);
  slow_sender(findings, 1, 1);
  busy_port(findings, 2, 0, "mlx5_0:1 carries a job's traffic");
  unreachable_host(findings, shape.hosts - 1, "connection refused");
  return findings;
}

// Every text that a host can choose is hostile.
inline CheckResults hostile(const Shape& shape) {
  auto findings = troubled(shape);
  for (auto& host : findings.hosts) {
    host.name += kHostile;
    for (auto& port : host.ports) {
      port.id.device += kHostile;
      port.rail += kHostile;
    }
  }
  findings.hosts.back().unreachable = kHostile;
  findings.suspects.front().fault.port.device = findings.suspects.front().fault.rail = kHostile;
  std::fill(findings.details.begin() + 1, findings.details.end(), kHostile);
  findings.links.front().detail = 1;
  return findings;
}

}  // namespace fabricprobe::made_up
