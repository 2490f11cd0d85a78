#pragma once

#include "exporter/sweep/findings.hpp"

// How every report reads a link. Text from here is printable.

namespace fabricprobe {

struct LinkEnd {
  uint32_t host = 0;
  uint8_t port = Findings::Link::kNoPort;
};

// By where the data flowed: READ reverses initiator and peer.
LinkEnd sender_of(const Findings::Link& link);
LinkEnd receiver_of(const Findings::Link& link);

// For an end whose port is unknown, one without a device.
const Findings::HostPort& port_at(const Findings& findings, LinkEnd end);
const std::string& rail_of(const Findings& findings, const Findings::Link& link);

bool latency_only(const Findings& findings);
// Measured over expected.
std::optional<double> ratio_of(const Findings::Link& link);
// Failed before unmeasured before passed; then the lower ratio, or the longer round trip.
bool is_worse(const Findings::Link& a, const Findings::Link& b);
// Sorts the worst first, and drops all but `limit`.
void keep_worst(std::vector<const Findings::Link*>& links, size_t limit);

std::optional<Rate> bandwidth_of(const Findings::Link& link);
std::optional<Rate> expected_of(const Findings::Link& link);
std::optional<Duration> latency_of(const Findings::Link& link);
// Of a link that failed.
Fault fault_of(const Findings& findings, const Findings::Link& link);

std::string end_text(const Findings& findings, LinkEnd end);
std::string kind_text(const std::optional<TransferKind>& kind);
std::string verdict_text(const Findings::Link& link);
// "n1 mlx5_0:1 -> n2 mlx5_0:1"
std::string route_text(const Findings& findings, const Findings::Link& link);
// "write FAIL slow, 48 Gb/s of 97 Gb/s, round trip 4us"
std::string outcome_text(const Findings& findings, const Findings::Link& link);

}  // namespace fabricprobe
