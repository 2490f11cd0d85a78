#include "exporter/config/neighbors/neighbors_file.hpp"

#include <nlohmann/json.hpp>

#include "probe/base/files.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr int kNeighborsFormat = 1;
constexpr Duration kNeighborsLifetime = 5min;
constexpr size_t kLongestName = 100;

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
      const auto field = [&](const char* name) {
        return printable(cable.at(name).get<std::string>(), kLongestName);
      };
      neighbors.cables.push_back({field("device"),
                                  {field("switch"), field("switch_port"), field("switch_id")},
                                  fresh && cable.at("current").get<bool>()});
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
                      {"troubles", neighbors.troubles}};
  for (const auto& [device, end, current] : neighbors.cables) {
    json["cables"].push_back({{"device", device},
                              {"switch", end.name},
                              {"switch_port", end.port},
                              {"switch_id", end.id},
                              {"current", current}});
  }
  return replace_file(path, json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace fabricprobe
