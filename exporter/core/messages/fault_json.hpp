#pragma once

#include "exporter/core/messages/dated_fault.hpp"
#include "exporter/core/messages/json_types.hpp"

namespace fabricprobe {

// A finding, in messages and in the state file alike.

FABRICPROBE_JSON(Evidence, measured, expected, peers, flow_labels, detail, counters_moved)
FABRICPROBE_JSON(Cable, id, from, to, from_name, to_name, exact)
FABRICPROBE_JSON(Fault, port, rail, warning, reason, direction, blame, transfer, peer, peer_port, loopback,
                 evidence, neighbor, cable, widespread)

inline void to_json(Json& json, const DatedFault& dated) {
  json = dated.fault;
  json["since"] = dated.since;
}

inline void from_json(const Json& json, DatedFault& dated) {
  json.get_to(dated.fault);
  json.at("since").get_to(dated.since);
  name_other_reason(json, dated.fault.reason, dated.fault.evidence.detail);
}

}  // namespace fabricprobe
