#include "exporter/core/diagnosis/fault.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostEvidence = 8;

template <typename T>
void add_once(std::vector<T>& items, const T& item) {
  if (items.size() < kMostEvidence && !std::ranges::contains(items, item)) items.push_back(item);
}

}  // namespace

void Evidence::add(const ProbeResult& result, Role role) {
  if (result.bandwidth) measured = result.bandwidth;
  if (result.reached) expected = result.expected;
  add_once(peers, result.ends[other(role)].node);
  add_once(flow_labels, result.flow_label);
  if (result.problem && !result.problem->detail.empty()) detail = result.problem->detail;
}

void add_new_findings(std::vector<Fault>& findings, const std::vector<Fault>& more) {
  const auto known = findings;
  for (const auto& finding : more) {
    const auto same = [&](const Fault& other) {
      return other.port == finding.port && other.reason == finding.reason && !other.of_link();
    };
    if (std::ranges::none_of(known, same)) findings.push_back(finding);
  }
}

std::string describe(const Fault& fault) {
  std::string text = fault.of_host() && !fault.warning ? "every rail " : "";
  if (fault.cable) text += fmt::format("rail {}, {}: ", fault.rail, describe(*fault.cable));
  if (!fault.port.device.empty() && !fault.cable) text += to_string(fault.port) + " ";
  if (fault.loopback && !fault.of_link()) text += "in loopback ";
  if (!fault.peer.empty()) text += fmt::format("to {} {} ", fault.peer, to_string(fault.peer_port));
  text += name_of(fault.reason);
  if (fault.direction != Direction::both && !fault.cable)
    text += fmt::format(" on {}", name_of(fault.direction));
  const auto& evidence = fault.evidence;
  if (evidence.measured && evidence.expected) {
    text += fmt::format(" ({} of {})", to_string(*evidence.measured), to_string(*evidence.expected));
  } else if (!evidence.detail.empty()) {
    text += fmt::format(" ({})", evidence.detail);
  }
  if (fault.widespread) {
    text += ", like most of the fleet";
  } else if (fault.blame == Blame::switch_ && !fault.of_link()) {
    text += ", together with other nodes' ports";
  }
  if (fault.neighbor && !fault.of_link()) text += ", cabled to " + to_string(*fault.neighbor);
  return text;
}

std::string_view next_step(const Fault& fault) {
  if (fault.of_host() && !fault.warning)
    return "check the host's load, CPU frequency, memory and IOMMU settings";
  if (fault.loopback && fault.port == fault.peer_port && fault.reason != Reason::port_down)
    return "no cable takes part; check the NIC, its PCIe slot and the host";
  if (fault.blame == Blame::switch_ && !fault.of_link())
    return "check the switch, its power and its log; the cables are not the cause";
  if (fault.cable && fault.reason == Reason::unreachable)
    return "take the link out of routing, and check both switch ports' drop counters";
  if (fault.cable && fault.reason == Reason::mtu) return "check the MTU of both switch ports";
  if (fault.blame == Blame::local || fault.cable) return kReasons[fault.reason].next_step;
  if (fault.blame == Blame::peer) return "see the peer's port fault";
  if (fault.reason == Reason::mtu) return "check the MTU of the switches on this rail";
  if (fault.blame == Blame::path)
    return "trace this flow label through the switches, and check the links it takes";
  if (fault.blame == Blame::switch_) return "check the uplinks of the two nodes' leaf switches";
  return "check what this rail's links share, and both ends of this one";
}

}  // namespace fabricprobe
