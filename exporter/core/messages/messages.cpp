#include "exporter/core/messages/messages.hpp"

#include "exporter/core/messages/fault_json.hpp"
#include "exporter/core/messages/probe_json.hpp"

namespace fabricprobe {

// NOLINTBEGIN(misc-use-internal-linkage): templates find these by their argument's namespace
inline void validate(const Capacity& capacity) {
  require(capacity.mtu >= 256 && capacity.mtu <= 4096 && capacity.header_bytes >= 0 &&
              capacity.header_bytes < 256,
          "MTU");
  require(std::min({capacity.data_rate, capacity.line_rate, capacity.pcie.value_or(capacity.data_rate)}) >=
              Rate::megabits(0.5),
          "rate");
}
inline void validate(const PortView& port) {
  require(port.bond_members >= 1 && port.bond_members <= 64 && port.pkeys.size() <= 128 &&
              port.reached.size() <= kMostKindsReached,
          "port");
  require(port.gpu_slot_rate.value_or(Rate::gigabits(1)) >= Rate::gigabits(1), "rate");
  require(is_skip(port.occupied.value_or(Reason::busy)) &&
              (!port.gpu_obstacle || is_skip(port.gpu_obstacle->reason)),
          "reason");
}
inline void validate(const PacketCount& count) {
  require(count.lost <= count.sent && count.sent <= CountPlan::kPackets, "count");
}
inline void validate(const NodeView& node) { require(node.ports.size() <= kMaxPorts, "ports"); }
inline void validate(const Hello& hello) { require(hello.addresses.size() <= kMaxPorts, "addresses"); }
inline void validate(const Open& open) { require(open.offers.size() <= kMaxPorts, "probes"); }
inline void validate(const Finish& finish) { require(finish.bytes < uint64_t{1} << 50, "bytes"); }
inline void validate(const Tuning& tuning) {
  const auto within = [](const auto& value, auto low, auto high) {
    return !value || (*value >= low && *value <= high);
  };
  require(within(tuning.message_bytes, 1U, kMaxMessageBytes) && within(tuning.messages, 1U, kMaxMessages) &&
              within(tuning.queue_pairs, 1U, kMaxQueuePairs) &&
              within(tuning.duration, 0s, kMaxTransferTime) &&
              within(tuning.line_rate, Rate::megabits(1), Rate::gigabits(12800)) &&
              tuning.ports_on_slot >= 1 && tuning.ports_on_slot <= kMaxPorts && tuning.rails_at_once >= 1,
          "tuning");
}
inline void validate(const Measure& measure) {
  require(measure.tasks.size() <= kMaxPorts && measure.contacts.size() <= kMaxPorts, "tasks");
}
inline void validate(const Task& task) {
  require(task.ports.size() <= kMaxPorts && task.flow_label <= kMaxFlowLabel, "task");
}
inline void validate(const ProbeResult& result) {
  require(!result.failed() || is_probe_failure(result.problem->reason), "reason");
  require(!result.bandwidth || (result.reached && result.transfer), "reading");
  require(result.hops.size() <= kMostHops, "hops");
  require(
      !result.passed() || result.purpose != Purpose::loss_count ||
          std::ranges::all_of(result.ends.items, [](const ProbeEnd& end) { return end.counted.has_value(); }),
      "count");
  require(!result.passed() || (result.reached && (!result.transfer || (result.bandwidth && result.expected))),
          "result");
}

// By the name of each ability, and only those in which there is something to tell.
inline void to_json(Json& json, const PortHealth& health) {
  json = Json::object();
  if (health.may_lose_packets) json["may_lose_packets"] = true;
  for (size_t i = 0; i < Ability::kCount; ++i) {
    const Ability ability(i);
    if (health.standing(ability) == Standing::healthy && health.recent_failures[i] == 0 &&
        !health.fails_afar(ability))
      continue;
    json[ability.name()] = {{"standing", health.standing(ability)},
                            {"recent_failures", health.recent_failures[i]},
                            {"fails_afar", health.fails_afar(ability)}};
  }
}
inline void from_json(const Json& json, PortHealth& health) {
  require(json.is_object(), "health");
  read_field(json, "may_lose_packets", health.may_lose_packets);
  for (size_t i = 0; i < Ability::kCount && !json.empty(); ++i) {
    const auto ability = json.find(Ability(i).name());
    if (ability == json.end()) continue;
    read_field(*ability, "standing", health.standings[i]);
    read_field(*ability, "recent_failures", health.recent_failures[i]);
    if (ability->value("fails_afar", false)) health.failing_afar |= 1U << i;
  }
}

FABRICPROBE_JSON(Capacity, data_rate, line_rate, mtu, header_bytes, pcie, actual)
FABRICPROBE_JSON(PortView, id, rail, rail_declared, link_layer, subnet, pci_address, pkeys, bond_members,
                 model, rate, mtu, capacity, unusable, occupied, health, addresses, numa_node, condition,
                 gpu_obstacle, gpu_slot_is_slow, gpu_slot_rate, cabled_directly, reached, level,
                 passes_lately, steady_job_ago, neighbor, leaf, gateway, can_read_leaf, went_down_ago)
FABRICPROBE_JSON(NodeView, name, label, paused, ports, job_ago)
FABRICPROBE_JSON(PacketCount, sent, lost)
FABRICPROBE_JSON(Observations, problem, job_started, congested, counted, resent, heard)
FABRICPROBE_JSON(ProbeEnd, node, port, health, kind, passes_lately, counted, gateway)
FABRICPROBE_JSON(ProbeResult, purpose, ends, rail, transfer, flow_label, problem, caused_by, reached,
                 partly_reached, light_direction, latency, bandwidth, expected, pass_ratio, pcie_bound, bytes,
                 beside_job, congested, steady_jobs, resent, routed, hops)
FABRICPROBE_JSON(TracePlan, hop, address, asks_twice)
FABRICPROBE_JSON(Tuning, duration, message_bytes, messages, timeout, queue_pairs, numa_node, connection,
                 force, steered, bursts, line_rate, pass_ratio, against_line_rate, latency_limit, group,
                 start_at, ports_on_slot, rails_at_once)
FABRICPROBE_JSON(Task, tuning, purpose, initiator, responder, ports, responder_port, rail_shift, transfer,
                 flow_label, requester, single_route, trace)

inline void to_json(Json& json, const Attempt<EndpointAddress>& attempt) {
  json = attempt ? Json(*attempt) : Json{{"problem", attempt.error()}};
}
inline void from_json(const Json& json, Attempt<EndpointAddress>& attempt) {
  attempt = json.get<EndpointAddress>();
  if (json.contains("problem")) attempt = std::unexpected(json["problem"].get<Problem>());
}

FABRICPROBE_JSON(Hello, to, node, time, members_digest, addresses, control_port)
FABRICPROBE_JSON(Reserve, group, memory)
FABRICPROBE_JSON(Reserved, granted)
FABRICPROBE_JSON(Offer, port, spec, address)
FABRICPROBE_JSON(Open, purpose, offers, force, requester)
FABRICPROBE_JSON(Opened, addresses)
FABRICPROBE_JSON(Connected, problems, ece)
FABRICPROBE_JSON(Finish, complete, falls_short, wire_time, bytes)
FABRICPROBE_JSON(Finished, aftermath)
FABRICPROBE_JSON(Report, results)
FABRICPROBE_JSON(Measure, tasks, contacts)
FABRICPROBE_JSON(PortFacts, id, model, firmware, guid, pci_address, errors)
FABRICPROBE_JSON(Measured, results, node, findings, hardware)
FABRICPROBE_JSON(SetPause, length, note, caller)
FABRICPROBE_JSON(PauseSet, paused, error)
FABRICPROBE_JSON(Handover::LastJob, port, ago)
FABRICPROBE_JSON(Handover, findings, paused, yielded, jobs)
inline void to_json(Json& json, const Release&) { json = Json::object(); }
inline void from_json(const Json&, Release&) {}
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr auto kMessageNames =
    names("hello", "reserve", "reserved", "release", "open", "opened", "connected", "finish", "finished",
          "report", "measure", "measured", "handover", "set_pause", "pause_set");
static_assert(kMessageNames.size() == std::variant_size_v<Message>);

template <size_t kIndex = 0>
Message read_message(std::string_view type, const Json& body) {
  if constexpr (kIndex == kMessageNames.size()) {
    throw std::out_of_range("message type");
  } else {
    if (type != kMessageNames[kIndex]) return read_message<kIndex + 1>(type, body);
    return body.get<std::variant_alternative_t<kIndex, Message>>();
  }
}

}  // namespace

std::string readable(std::string_view text, size_t limit) {
  std::string line = Json::parse(dump(text.substr(0, limit)));
  for (size_t i = 0; i < line.size(); ++i) {
    const auto byte = static_cast<unsigned char>(line[i]);
    // The second block of control codes takes two bytes.
    if (byte == 0xc2 && static_cast<unsigned char>(line[i + 1]) < 0xa0) line.replace(i, 2, "?");
    if (byte < ' ' || byte == 0x7f) line[i] = '?';
  }
  return line;
}

Json parse_untrusted(std::string_view text, std::string_view in_words) {
  constexpr int kDeepest = 16;
  constexpr size_t kLongestText = 400;
  bool is_in_words = false;
  return Json::parse(text, [&](int depth, Json::parse_event_t event, Json& value) {
    require(depth <= kDeepest, "nesting");
    if (event == Json::parse_event_t::key) is_in_words = value.get_ref<const std::string&>() == in_words;
    if (event == Json::parse_event_t::value && value.is_string()) {
      auto& string = value.get_ref<std::string&>();
      string = is_in_words ? readable(string, kLongestText) : printable(string, kLongestText);
    }
    // Times are read as 64-bit integers, and beyond their range converting is undefined.
    require(!value.is_number_float() || std::abs(value.get<double>()) < 1e15, "number");
    return true;
  });
}

std::string encode(const Message& message) {
  Json json{{"version", kProtocolVersion}, {"type", kMessageNames[message.index()]}};
  std::visit([&](const auto& body) { json["body"] = body; }, message);
  return dump(json);
}

Attempt<Message> decode(std::string_view text) {
  try {
    const auto json = parse_untrusted(text);
    int version = 0;
    read_field(json, "version", version);
    if (version != kProtocolVersion) {
      return problem(Reason::version_mismatch, "the peer speaks protocol {}, and this node {}", version,
                     kProtocolVersion);
    }
    return read_message(json.at("type").get<std::string>(), json.at("body"));
  } catch (const std::exception& bad) {
    return problem(Reason::version_mismatch, "bad message from the peer: {}", printable(bad.what()));
  }
}

}  // namespace fabricprobe
