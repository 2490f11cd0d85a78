#include "exporter/core/diagnosis/fault.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostEvidence = 8;

template <typename T>
void add_once(std::vector<T>& items, const T& item) {
  if (items.size() < kMostEvidence && std::ranges::find(items, item) == items.end()) items.push_back(item);
}

std::string_view next_step_for(Reason reason) {
  switch (reason) {
    case Reason::unreachable:
    case Reason::port_down:
      return "check that the cable is seated at both ends and that the switch port is up";
    case Reason::mtu:
      return "check the MTU of this port's switch port";
    case Reason::low_mtu:
      return "set this interface's MTU to that of its peers";
    case Reason::corrupt:
      return "drain the node, and test its memory and the NIC";
    case Reason::transfer_error:
      return "look up the completion status, and read dmesg for NIC or IOMMU errors";
    case Reason::port_missing:
      return "look for the NIC in lspci and dmesg; reseat or replace it";
    case Reason::low_rate:
      return "reseat or replace the cable, then check the switch port's speed";
    case Reason::latency:
      return "check the NUMA binding, the CPU's power states and the PCIe link's power saving";
    case Reason::gpu_path:
      return "the cable is fine; check ACS on the PCIe switches, and the IOMMU's mode";
    case Reason::gpu_slot:
      return "the cable is fine; reseat the GPU, and check its riser";
    case Reason::pcie:
      return "reseat the NIC, and check its riser and the slot's firmware settings";
    case Reason::nic_error:
      return "read dmesg for firmware errors; reset the NIC or reboot the node";
    case Reason::rate_understated:
      return "set ports.expected_rate to the port's real rate";
    case Reason::never_reached:
      return "check what the port is cabled to; if that is no part of the fabric, leave it out with "
             "ports.select";
    case Reason::rail_unmatched:
      return "check the port's address, or declare ports.rails";
    case Reason::address_mismatch:
      return "check the port's address, routes and partition";
    case Reason::not_active:
      return "check the cables and the subnet manager";
    case Reason::not_listed:
      return "add this node to the peers, or set node_name";
    case Reason::config_rejected:
      return "correct the file; 'fabricprobe serve --check-config' tests it";
    case Reason::state_unsaved:
      return "make room in state_dir, and let the service write there";
    case Reason::key_mismatch:
      return "copy the same key file to every node";
    case Reason::version_mismatch:
      return "finish the upgrade";
    case Reason::other:
      return "ask that node's own 'fabricprobe status', which is newer";
    default:
      if (is_skip(reason)) return "run 'fabricprobe doctor' on this node";
      return "reseat or replace the cable";
  }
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
  if (!fault.port.device.empty()) text += to_string(fault.port) + " ";
  if (fault.loopback && !fault.of_link()) text += "in loopback ";
  if (fault.of_link()) text += fmt::format("to {} {} ", fault.peer, to_string(fault.peer_port));
  text += name_of(fault.reason);
  if (fault.direction != Direction::both) text += fmt::format(" on {}", name_of(fault.direction));
  const auto& evidence = fault.evidence;
  if (evidence.measured && evidence.expected) {
    text += fmt::format(" ({} of {})", to_string(*evidence.measured), to_string(*evidence.expected));
  } else if (!evidence.detail.empty()) {
    text += fmt::format(" ({})", evidence.detail);
  }
  return text;
}

std::string_view next_step(const Fault& fault) {
  if (fault.of_host() && !fault.warning)
    return "check the host's load, CPU frequency, memory and IOMMU settings";
  if (fault.loopback && fault.port == fault.peer_port && fault.reason != Reason::port_down)
    return "no cable takes part; check the NIC, its PCIe slot and the host";
  if (fault.blame == Blame::local) return next_step_for(fault.reason);
  if (fault.blame == Blame::peer) return "see the peer's port fault";
  if (fault.reason == Reason::mtu) return "check the MTU of the switches on this rail";
  if (fault.blame == Blame::path)
    return "trace this flow label through the switches, and check the links it takes";
  if (fault.blame == Blame::switch_) return "check the uplinks of the two nodes' leaf switches";
  return "check what this rail's links share, and both ends of this one";
}

}  // namespace fabricprobe
