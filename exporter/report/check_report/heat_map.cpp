#include "exporter/report/check_report/heat_map.hpp"

#include <openssl/evp.h>

#include <cmath>
#include <map>
#include <unordered_set>

#include "exporter/report/check_report/grid.hpp"
#include "exporter/report/check_report/links.hpp"

namespace fabricprobe {
namespace {

// Beyond this a cell is too small to point at.
constexpr size_t kMostMapRows = 256;
constexpr double kMostMapCells = 4e6;
constexpr size_t kMostNotes = 3000;

// A cell is one of the first two, or kFirstLevel plus its level, plus kFailedBit. heat_map.js has these too.
constexpr int kEmptyCell = 0;
constexpr int kUnmeasuredCell = 1;
constexpr int kFirstLevel = 2;
constexpr int kTopLevel = 124;
constexpr int kNoReading = 125;
constexpr int kFailedBit = 128;

// A level is a percentage of the expected bandwidth, or a place on a log scale between two round trips.
struct LevelScale {
  bool latency = false;
  double shortest = 1;
  double longest = 0;

  explicit LevelScale(const CheckResults& findings) : latency(latency_only(findings)) {
    for (const auto& link : findings.links) {
      if (link.latency <= 0) continue;
      shortest = std::min<double>(shortest, link.latency);
      longest = std::max<double>(longest, link.latency);
    }
    // A narrower scale would make noise look like a finding.
    longest = std::max(longest, 2 * shortest);
  }

  int level_of(const CheckResults::Link& link) const {
    auto level = ratio_of(link);
    if (level) *level *= 100;
    if (latency && link.latency > 0) {
      level = kTopLevel * std::log(link.latency / shortest) / std::log(longest / shortest);
    }
    return level ? static_cast<int>(std::lround(std::min<double>(*level, kTopLevel))) : kNoReading;
  }

  int code_of(const CheckResults::Link* link) const {
    if (!link) return kEmptyCell;
    if (link->unmeasured()) return kUnmeasuredCell;
    return kFirstLevel + level_of(*link) + (link->failed() ? kFailedBit : 0);
  }
};

using LayerKey = std::pair<std::string_view, std::optional<TransferKind>>;
using Layers = std::map<LayerKey, Grid>;

Layers layers_of(const CheckResults& findings) {
  const auto key_of = [&](const auto& link) { return LayerKey(rail_of(findings, link), link.transfer); };
  Layers layers;
  for (const auto& link : findings.links) layers.try_emplace(key_of(link), 0, 1);
  const auto rows = static_cast<size_t>(std::sqrt(kMostMapCells / static_cast<double>(layers.size())));
  for (auto& [key, grid] : layers)
    grid = Grid(findings.hosts.size(), std::clamp<size_t>(rows, 1, kMostMapRows));
  for (const auto& link : findings.links) layers.at(key_of(link)).add(link);
  return layers;
}

const CheckResults::Link* worst_in(const Grid::Cell& cell) {
  return !cell.unmeasured || (cell.measured && cell.measured->failed()) ? cell.measured : cell.unmeasured;
}

std::unordered_set<const CheckResults::Link*> links_worth_a_note(const Layers& layers) {
  std::vector<const CheckResults::Link*> links;
  for (const auto& [key, grid] : layers) {
    for (const auto& cell : grid.cells()) {
      if (const auto* link = worst_in(cell)) links.push_back(link);
    }
  }
  keep_worst(links, kMostNotes);
  return {links.begin(), links.end()};
}

std::string base64(const std::vector<uint8_t>& bytes) {
  std::vector<uint8_t> text(4 * (bytes.size() / 3 + 1) + 1);
  return {text.begin(),
          text.begin() + EVP_EncodeBlock(text.data(), bytes.data(), static_cast<int>(bytes.size()))};
}

Json row_names(const CheckResults& findings, const Grid& grid) {
  auto rows = Json::array();
  for (size_t row = 0; row < grid.side(); ++row) {
    auto name = printable(findings.hosts[grid.first_host(row)].name);
    if (grid.last_host(row) != grid.first_host(row)) {
      name += ".." + printable(findings.hosts[grid.last_host(row)].name);
    }
    rows.push_back(name);
  }
  return rows;
}

}  // namespace

Json heat_map_data(const CheckResults& findings) {
  Json json;
  json["layers"] = Json::array();
  if (findings.links.empty()) return json;

  const LevelScale scale(findings);
  const auto layers = layers_of(findings);
  const auto noted = links_worth_a_note(layers);
  json["rows"] = row_names(findings, layers.begin()->second);
  json["mark"] = std::lround(100 * findings.pass_ratio);
  json["absent"] = Json::array();
  for (size_t host = 0; host < findings.hosts.size(); ++host) {
    if (!findings.hosts[host].unreachable.empty() && layers.begin()->second.block() == 1)
      json["absent"].push_back(host);
  }
  json["block"] = layers.begin()->second.block();
  json["latency"] = scale.latency ? Json::array({scale.shortest, scale.longest}) : Json();
  for (const auto& [key, grid] : layers) {
    std::vector<uint8_t> codes;
    auto notes = Json::object();
    for (const auto& cell : grid.cells()) {
      const auto* link = worst_in(cell);
      if (noted.contains(link)) {
        notes[std::to_string(codes.size())] =
            route_text(findings, *link) + ": " + outcome_text(findings, *link);
      }
      codes.push_back(static_cast<uint8_t>(scale.code_of(link)));
    }
    Json layer;
    layer["rail"] = printable(key.first);
    layer["operation"] = key.second ? kind_text(key.second) : "";
    layer["cells"] = base64(codes);
    layer["notes"] = std::move(notes);
    json["layers"].push_back(std::move(layer));
  }
  return json;
}

}  // namespace fabricprobe
