#include "exporter/neighbor_reader/lldp.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "probe/base/child.hpp"
#include "probe/base/names.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

using nlohmann::json;

constexpr Duration kLldpPatience = 5s;
constexpr size_t kLongestAnswer = 4 * kMiB;

std::string text_at(const json& neighbor, const char* path) {
  return printable(trim(neighbor.value(json::json_pointer(path), "")), 100);
}

SwitchPort far_end(const json& neighbor) {
  SwitchPort end{text_at(neighbor, "/chassis/0/name/0/value"), text_at(neighbor, "/port/0/id/0/value"),
                 text_at(neighbor, "/chassis/0/id/0/value")};
  // Many switches would share a name that they left the factory with.
  if (std::ranges::contains(names("", "cumulus", "localhost", "sonic", "switch"), lower(end.name)))
    end.name = end.id;
  // Nobody can find a port by its MAC address.
  if (const auto description = text_at(neighbor, "/port/0/descr/0/value");
      text_at(neighbor, "/port/0/id/0/type") == "mac" && !description.empty())
    end.port = description;
  return end;
}

}  // namespace

Result<std::vector<SeenCable>> parse_lldp(std::string_view text) {
  try {
    std::map<std::string, std::vector<SwitchPort>> by_netdev;
    for (const auto& neighbor : json::parse(text).at("lldp").at(0).value("interface", json::array())) {
      auto& ends = by_netdev[text_at(neighbor, "/name")];
      // A switch can tell the same in several protocols.
      if (text_at(neighbor, "/via") == "LLDP") ends.push_back(far_end(neighbor));
    }
    std::vector<SeenCable> cables;
    for (const auto& [netdev, ends] : by_netdev) {
      // A cable has one far end. Several mean a hub, or a cable that has just been moved.
      if (ends.size() == 1 && !ends[0].name.empty()) cables.push_back({netdev, ends[0]});
    }
    return cables;
  } catch (const json::exception& bad) {
    return error("lldpcli's answer is not understood: {}", printable(bad.what()));
  }
}

Result<std::vector<SeenCable>> ask_lldpd(const std::string& socket) {
  std::vector<std::string> command{"lldpcli", "-f", "json0", "show", "neighbors"};
  if (!socket.empty()) command.insert(command.begin() + 1, {"-u", socket});
  const auto child = Child::start(command);
  if (!child) return error("{}; install lldpd", child.error());
  std::string answer;
  std::array<char, 4096> piece{};
  for (const auto limit = Clock::now() + kLldpPatience; answer.size() < kLongestAnswer;) {
    if (!becomes_readable(child->socket(), limit - Clock::now())) return error("lldpd does not answer");
    const auto size = ::read(child->socket(), piece.data(), piece.size());
    if (size <= 0) break;
    answer.append(piece.data(), size);
  }
  if (answer.empty()) return error("lldpcli cannot reach lldpd; start it, and add this service to its group");
  return parse_lldp(answer);
}

}  // namespace fabricprobe
