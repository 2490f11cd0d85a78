#include "exporter/report/targets.hpp"

#include "exporter/report/documents.hpp"

namespace fabricprobe {

std::string discovery_targets(const Overview& overview) {
  const auto& seat = overview.node.settings().seat;
  auto hosts = seat.cluster->members().names();
  if (!seat.index) hosts.push_back(seat.name);
  for (auto& host : hosts) {
    if (host.find(':') != std::string::npos) host = fmt::format("[{}]", host);
    host += fmt::format(":{}", overview.web_port);
  }
  return fmt::format("[{{\"targets\":{},\"labels\":{{}}}}]\n", dump(hosts));
}

}  // namespace fabricprobe
