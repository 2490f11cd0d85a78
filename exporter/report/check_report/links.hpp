#pragma once

#include "exporter/core/sweep/check_results.hpp"

// How every report reads a link. Text from here is printable.

namespace fabricprobe {

struct LinkEnd {
  uint32_t host = 0;
  uint8_t port = CheckResults::Link::kNoPort;
};

// By where the data flowed: READ reverses initiator and peer.
LinkEnd sender_of(const CheckResults::Link& link);
LinkEnd receiver_of(const CheckResults::Link& link);

// For an end whose port is unknown, one without a device.
const CheckResults::HostPort& port_at(const CheckResults& findings, LinkEnd end);
const std::string& rail_of(const CheckResults& findings, const CheckResults::Link& link);

bool latency_only(const CheckResults& findings);
// Measured over expected.
std::optional<double> ratio_of(const CheckResults::Link& link);
// Failed before unmeasured before passed; then the lower ratio, or the longer round trip.
bool is_worse(const CheckResults::Link& a, const CheckResults::Link& b);
// Sorts the worst first, and drops all but `limit`.
void keep_worst(std::vector<const CheckResults::Link*>& links, size_t limit);

std::optional<Rate> bandwidth_of(const CheckResults::Link& link);
std::optional<Rate> expected_of(const CheckResults::Link& link);
std::optional<Duration> latency_of(const CheckResults::Link& link);
// Of a link that failed.
Fault fault_of(const CheckResults& findings, const CheckResults::Link& link);

std::string end_text(const CheckResults& findings, LinkEnd end);
std::string kind_text(const std::optional<TransferKind>& kind);
std::string verdict_text(const CheckResults::Link& link);
// "n1 mlx5_0:1 -> n2 mlx5_0:1"
std::string route_text(const CheckResults& findings, const CheckResults::Link& link);
// "write FAIL slow, 48 Gb/s of 97 Gb/s, round trip 4us"
std::string outcome_text(const CheckResults& findings, const CheckResults::Link& link);

}  // namespace fabricprobe
