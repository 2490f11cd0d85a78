#pragma once

#include "exporter/core/messages/json_types.hpp"
#include "exporter/report/node_status/overview.hpp"

// The JSON that users read. An unknown value is null.

namespace fabricprobe {

Json fault_document(const Fault& fault, const Now& now);
Json link_document(const std::string& node, const std::string& rail, const std::string& peer,
                   const LinkRow& row, const Now& now);
// `unmeasured` are the ports that a probe on request could not measure.
Json status_document(const Overview& overview, std::span<const PortId> unmeasured = {});

struct LinksQuery {
  static constexpr size_t kMaxLimit = 5000;

  size_t limit = 1000;
  std::string after;  // the last page's `next`
  std::string peer;
  bool failing_only = false;
};
// Pages end between peers, so one can hold a few more links than the limit.
std::string links_page(const Overview& overview, const LinksQuery& query);

}  // namespace fabricprobe
