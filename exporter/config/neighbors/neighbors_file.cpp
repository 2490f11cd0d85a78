#include "exporter/config/neighbors/neighbors_file.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "probe/base/files.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr int kNeighborsFormat = 1;
constexpr Duration kNeighborsLifetime = 5min;
constexpr size_t kLongestName = 100;

std::string name_in(const nlohmann::json& json, const char* key) {
  return printable(json.at(key).get<std::string>(), kLongestName);
}

SwitchPort switch_port_in(const nlohmann::json& json) {
  return {name_in(json, "switch"), name_in(json, "switch_port"), name_in(json, "switch_id")};
}

nlohmann::json json_of(const SwitchPort& end) {
  return {{"switch", end.name}, {"switch_port", end.port}, {"switch_id", end.id}};
}

SeenUplink::End end_in(const nlohmann::json& json) {
  return {switch_port_in(json),
          json.contains("errors") ? std::optional(json.at("errors").get<uint64_t>()) : std::nullopt,
          json.at("saturated").get<bool>()};
}

nlohmann::json json_of(const SeenUplink::End& end) {
  auto json = json_of(end.port);
  if (end.errors) json["errors"] = *end.errors;
  json["saturated"] = end.saturated;
  return json;
}

}  // namespace

Result<Neighbors> read_neighbors(const std::filesystem::path& path, WallTime now) {
  const auto text = read_text_file(path, kMiB);
  if (!text) return pass_on(text);
  try {
    const auto json = nlohmann::json::parse(*text);
    if (json.at("format") != kNeighborsFormat) return error("{}: written by another version", path.string());
    const bool fresh = to_seconds(now.time_since_epoch()) - json.at("timestamp_seconds").get<double>() <
                       to_seconds(kNeighborsLifetime);
    Neighbors neighbors;
    for (const auto& cable : json.at("cables")) {
      neighbors.cables.push_back(
          {name_in(cable, "device"), switch_port_in(cable), fresh && cable.at("current").get<bool>()});
    }
    for (const auto& uplink : json.at("uplinks")) {
      neighbors.uplinks.push_back({name_in(uplink, "device"), end_in(uplink.at("near")),
                                   end_in(uplink.at("far")), uplink.at("far_model"), uplink.at("lanes"),
                                   uplink.at("lane_gigabits"), fresh && uplink.at("current").get<bool>()});
    }
    for (const auto& trouble : json.at("troubles"))
      neighbors.troubles.push_back(printable(trouble.get<std::string>()));
    if (!fresh) neighbors.troubles = {"fabricprobe-neighbors has stopped"};
    return neighbors;
  } catch (const nlohmann::json::exception& bad) {
    return error("{}: damaged ({})", path.string(), printable(bad.what()));
  }
}

Result<void> write_neighbors(const std::filesystem::path& path, const Neighbors& neighbors, WallTime now) {
  nlohmann::json json{{"format", kNeighborsFormat},
                      {"timestamp_seconds", now.time_since_epoch() / 1s},
                      {"cables", nlohmann::json::array()},
                      {"uplinks", nlohmann::json::array()},
                      {"troubles", neighbors.troubles}};
  for (const auto& [device, end, current] : neighbors.cables)
    json["cables"].emplace_back(json_of(end)).update({{"device", device}, {"current", current}});
  for (const auto& uplink : neighbors.uplinks) {
    json["uplinks"].push_back({{"device", uplink.device},
                               {"near", json_of(uplink.near)},
                               {"far", json_of(uplink.far)},
                               {"far_model", uplink.far_model},
                               {"lanes", uplink.lanes},
                               {"lane_gigabits", uplink.lane_gigabits},
                               {"current", uplink.current}});
  }
  return replace_file(path, json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

Result<void> write_leaves_to_read(const std::filesystem::path& path,
                                  const std::vector<std::string>& devices) {
  return replace_file(path, fmt::format("{}\n", fmt::join(devices, "\n")));
}

std::vector<std::string> read_leaves_to_read(const std::filesystem::path& path) {
  std::error_code missing;
  const auto written = std::filesystem::last_write_time(path, missing);
  if (missing || std::chrono::file_clock::now() > written + kNeighborsLifetime) return {};
  return split(read_text_file(path, 4 * kKiB).value_or(""), kBlanks) |
         std::ranges::to<std::vector<std::string>>();
}

}  // namespace fabricprobe
