#include "exporter/report/fleet_status/fleet.hpp"

#include <ranges>
#include <set>

namespace fabricprobe {
namespace {

std::string text_at(const Json& json, const char* key) {
  const auto value = json.find(key);
  return value != json.end() && value->is_string() ? readable(value->get_ref<const std::string&>(), 400) : "";
}

double rate_left(const Json& finding) {
  const auto& evidence = finding.at("evidence");
  const auto& measured = evidence.at("measured_bytes_per_second");
  const auto& expected = evidence.at("expected_bytes_per_second");
  return measured.is_number() && expected.is_number() ? measured.get<double>() / expected.get<double>() : 0;
}

class Causes {
 public:
  void add(const std::string& node, Json finding, bool is_warning) {
    const auto field = [&](const char* key) { return text_at(finding, key); };
    FleetStatus::Cause cause{.scope = field("scope"),
                             .reason = field("reason"),
                             .summary = node + " " + field("summary"),
                             .next_step = field("next_step"),
                             .rate_left = rate_left(finding)};
    cause.drains = !is_warning && (cause.scope == "port" || cause.scope == "host");
    // Findings with one key have one cause. Warnings of one kind count as one, since they are seldom urgent.
    auto key = cause.drains ? node + " " + field("device") : cause.reason;
    if (cause.scope == "cable") {
      key = text_at(finding.at("cable"), "id");
      cause.summary = field("summary");
    } else if (cause.scope == "link") {
      key = fmt::format("rail {}: links fail, blame {}", field("rail"), field("blame"));
      cause.summary = key;
    } else if (finding.value("widespread", false)) {
      cause.scope = "fleet";
      key = cause.summary = fmt::format("rail {}: {} on most of the fleet", field("rail"), cause.reason);
    } else if (field("blame") == "switch") {
      cause.scope = "switch";
      key = cause.summary = fmt::format(
          "{}: {} on several nodes at once",
          field("switch").empty() ? "a switch of rail " + field("rail") : field("switch"), cause.reason);
    }
    auto& known = by_key_.try_emplace({cause.drains, cause.scope, key}, cause).first->second;
    if (cause.rate_left < known.rate_left)
      std::tie(known.rate_left, known.summary) = std::tie(cause.rate_left, cause.summary);
    if (known.nodes.empty() || known.nodes.back() != node) known.nodes.push_back(node);
    finding["node"] = node;
    known.findings.push_back(std::move(finding));
  }

  std::vector<FleetStatus::Cause> worst_first() && {
    auto causes = by_key_ | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
    std::set<std::string> rails_with_bad_cables;
    for (const auto& cause : causes) {
      if (cause.scope != "cable" || cause.reason == "withdrawn") continue;
      for (const auto& finding : cause.findings) rails_with_bad_cables.insert(text_at(finding, "rail"));
    }
    std::erase_if(causes, [&](const auto& cause) {
      return cause.scope == "link" && rails_with_bad_cables.contains(text_at(cause.findings.front(), "rail"));
    });
    std::ranges::stable_sort(causes, {}, [](const auto& cause) {
      const int rank = cause.drains ? 0 : cause.scope == "cable" ? 1 : cause.scope == "link" ? 2 : 3;
      return std::tuple(rank, -std::ssize(cause.nodes), cause.rate_left);
    });
    return causes;
  }

 private:
  std::map<std::tuple<bool, std::string, std::string>, FleetStatus::Cause> by_key_;
};

// Throws if the document is not what an exporter sends.
void add_node(FleetStatus& fleet, Causes& causes, const Json& status) {
  const auto node = text_at(status, "node");
  const auto state = status.at("health").at("state").get<HealthState>();
  for (const auto& finding : status.at("faults")) causes.add(node, finding, false);
  for (const auto& finding : status.at("warnings")) causes.add(node, finding, true);
  if (state == HealthState::unknown) fleet.unknown[text_at(status["health"], "summary")].push_back(node);
  if (status.at("pause").is_object()) fleet.paused[text_at(status["pause"], "reason")].push_back(node);
  if (status.value("left_in_service", false)) fleet.left_in_service.push_back(node);
  const auto& ports = status.at("ports");
  const auto unread = std::ranges::find_if(ports, [](const Json& port) {
    return port.at("state") == "active" && port.at("latest_reading").is_null();
  });
  if (unread != ports.end()) fleet.unmeasured[text_at(*unread, "not_probed")].push_back(node);
  ++fleet.states[state];
}

}  // namespace

FleetStatus FleetStatus::of(const std::vector<Answer>& answers) {
  FleetStatus fleet{.nodes = answers.size()};
  Causes causes;
  for (const auto& [host, status] : answers) {
    try {
      if (status) add_node(fleet, causes, *status);
      if (!status) fleet.unreachable[status.error()].push_back(host);
    } catch (const std::exception&) {
      fleet.unreachable["its exporter is of another version"].push_back(host);
    }
  }
  fleet.causes = std::move(causes).worst_first();
  return fleet;
}

int FleetStatus::exit_code() const {
  if (states[HealthState::fault] > 0) return 1;
  return unreachable.empty() && unknown.empty() ? 0 : 2;
}

Json fleet_document(const FleetStatus& fleet) {
  const auto listed = [](const FleetStatus::NodesByWhy& groups) {
    auto list = Json::array();
    for (const auto& [why, nodes] : groups)
      list.push_back({{"why", why.empty() ? Json() : Json(why)}, {"nodes", nodes}});
    return list;
  };
  Json json{{"nodes", fleet.nodes},
            {"states", fleet.states},
            {"exit_code", fleet.exit_code()},
            {"causes", Json::array()},
            {"unreachable", listed(fleet.unreachable)},
            {"unknown", listed(fleet.unknown)},
            {"paused", listed(fleet.paused)},
            {"unmeasured", listed(fleet.unmeasured)},
            {"left_in_service", fleet.left_in_service}};
  for (const auto& cause : fleet.causes) {
    json["causes"].push_back({{"drains", cause.drains},
                              {"scope", cause.scope},
                              {"reason", cause.reason},
                              {"summary", cause.summary},
                              {"next_step", cause.next_step},
                              {"nodes", cause.nodes},
                              {"findings", cause.findings}});
  }
  return json;
}

}  // namespace fabricprobe
