#include <algorithm>

#include "exporter/cli/commands/commands.hpp"
#include "exporter/host/state/running_exporter.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kAnswerTime = 2s;

Result<Json> if_it_can_tell(Json status) {
  if (!status.contains("health")) return error("the running exporter is of another version; restart it");
  if (status["health"]["state"] == "unknown")
    return error("{}", status["health"]["summary"].get<std::string>());
  return status;
}

// Those of the node itself.
void list_faults(const Json& faults) {
  for (const auto& fault : faults) {
    if (fault.at("scope") != "port" && fault.at("scope") != "host") continue;
    fmt::print("{}\t{}\t{}\n", fault.at("reason").get<std::string>(),
               fault.value("widespread", false) ? "fleet" : "node",
               printable(fault.at("summary").get<std::string>(), kKiB));
  }
}

}  // namespace

Result<int> show_status(const ConfigSource& source, const StatusRequest& asked, Format format) {
  const auto state_dir = find_state_dir(source);
  const auto& probe_time = asked.probe_time;
  auto request = probe_time ? fmt::format("probe {}ms\n", *probe_time / 1ms) : "status\n";
  if (!asked.left_in_service.empty()) request = fmt::format("in service {}\n", asked.left_in_service);
  // A probe that began just before the time was up may take a few seconds more.
  const auto limit = Clock::now() + (probe_time ? *probe_time + 5 * kAnswerTime : kAnswerTime);
  const auto status =
      call_exporter(state_dir)
          .and_then([&](const Descriptor& socket) { return ask_for_status(socket, request, limit); })
          .and_then(if_it_can_tell);
  if (!status) {
    fmt::print("{}\n",
               format == Format::json ? dump({{"error", status.error()}}) : "UNKNOWN: " + status.error());
    return 2;
  }
  const auto& health = status->at("health");
  std::string word = health.at("state");
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::toupper(c); });
  fmt::print("{}\n",
             format == Format::json ? dump(*status) : word + ": " + health.at("summary").get<std::string>());
  if (asked.lists_faults) list_faults(status->at("faults"));
  return health.at("state") == "fault" ? 1 : 0;
}

}  // namespace fabricprobe
