#include <fmt/format.h>

#include "exporter/commands/commands.hpp"
#include "exporter/commands/running_exporter.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kAnswerTime = 2s;
// An exporter that has not read its ports for this long no longer knows their state.
constexpr double kStaleSeconds = 60;

Result<Json> if_it_can_tell(Json status) {
  if (status["faults"].empty() && status["no_ports"].is_string())
    return error("{}", status["no_ports"].get<std::string>());
  if (const auto& age = status["seconds_since_scan"]; !age.is_number() || age > kStaleSeconds) {
    return error("the exporter has no fresh reading of the ports");
  }
  return status;
}

std::string healthy_line(const Json& status) {
  std::map<std::string, int> not_probed;
  int active = 0;
  for (const auto& port : status.at("ports")) {
    active += port.at("state") == "active";
    if (!port.at("not_probed").is_null()) ++not_probed[port.at("not_probed")];
  }
  auto line = fmt::format("{} of {} ports active, no faults", active, status.at("ports").size());
  for (const auto& [reason, count] : not_probed) line += fmt::format("; {} not probed ({})", count, reason);
  if (const auto missed = status.value("unmeasured", std::vector<std::string>()); !missed.empty()) {
    line += fmt::format("; could not measure {} now", fmt::join(missed, ", "));
  }
  return line;
}

}  // namespace

Result<int> show_status(const ConfigSource& source, std::optional<Duration> probe_time, Format format) {
  const auto state_dir = find_state_dir(source);
  const auto request = probe_time ? fmt::format("probe {}ms\n", *probe_time / 1ms) : "status\n";
  // A probe that began just before the time was up may take a few seconds more.
  const auto limit = Clock::now() + (probe_time ? *probe_time + 5 * kAnswerTime : kAnswerTime);
  const auto status =
      call_exporter(state_dir)
          .and_then([&](const Descriptor& socket) { return ask_exporter(socket, request, limit); })
          .and_then(if_it_can_tell);
  if (!status) {
    fmt::print("{}\n",
               format == Format::json ? dump({{"error", status.error()}}) : "UNKNOWN: " + status.error());
    return 2;
  }
  std::vector<std::string> faults;
  for (const auto& fault : status->at("faults")) {
    if (fault.at("scope") != "link") faults.push_back(fault.at("summary"));
  }
  if (format == Format::json) {
    fmt::print("{}\n", dump(*status));
  } else {
    fmt::print("{}\n", faults.empty() ? "OK: " + healthy_line(*status)
                                      : fmt::format("FAULT: {}", fmt::join(faults, "; ")));
  }
  return faults.empty() ? 0 : 1;
}

}  // namespace fabricprobe
