#include "exporter/report/node_status/targets.hpp"

#include "exporter/report/node_status/documents.hpp"

namespace fabricprobe {

std::string discovery_targets(const Overview& overview) {
  const auto& membership = overview.node.settings().membership;
  auto hosts = membership.cluster->members().names();
  if (!membership.index) hosts.push_back(membership.name);
  for (auto& host : hosts) host = with_port(host, overview.web_port);
  return fmt::format("[{{\"targets\":{},\"labels\":{{}}}}]\n", dump(hosts));
}

}  // namespace fabricprobe
