#pragma once

#include "exporter/core/messages/json_types.hpp"

// What the two ends of a probe are set up from.

namespace fabricprobe {

// The 16 bytes as text: shorter, and easier on the eye of whoever debugs a fabric.
inline void to_json(Json& json, const Gid& gid) {
  json = {{"type", gid.type}, {"address", to_string(gid.address)}};
}
inline void from_json(const Json& json, Gid& gid) {
  const auto address = parse_address(json.at("address").get<std::string>());
  require(address.has_value(), "GID");
  gid = {.address = *address, .type = json.at("type").get<GidType>()};
}

inline void to_json(Json& json, const Problem& problem) {
  json = {{"reason", problem.reason}, {"detail", problem.detail}};
}
inline void from_json(const Json& json, Problem& problem) {
  json.at("reason").get_to(problem.reason);
  read_field(json, "detail", problem.detail);
  name_other_reason(json, problem.reason, problem.detail);
}

FABRICPROBE_JSON(Path, flow_labels, traffic_class, service_level, pkey, ece, pace)
FABRICPROBE_JSON(Ece, vendor, options)
FABRICPROBE_JSON(TransferPlan, operation, memory, message_bytes, warm_up_messages, messages, queue_depth,
                 expected_time, deadline, ack_timeout, seed)
FABRICPROBE_JSON(CountPlan, packet_bytes, pace)
FABRICPROBE_JSON(ProbeSpec, path, transfer, connection, numa_node, count, asks_if_heard)
FABRICPROBE_JSON(PortAddress, link_layer, gid, lid, mtu, grh_required, reads_initiated, reads_served)
FABRICPROBE_JSON(QueuePairAddress, number, first_psn)
FABRICPROBE_JSON(Rendezvous, ip, port, token)
FABRICPROBE_JSON(EndpointAddress, port, queue_pairs, buffer, rkey, rendezvous, ece)

}  // namespace fabricprobe
