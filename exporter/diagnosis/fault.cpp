#include "exporter/diagnosis/fault.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostEvidence = 8;

template <typename T>
void add_once(std::vector<T>& items, const T& item) {
  if (items.size() < kMostEvidence && std::ranges::find(items, item) == items.end()) items.push_back(item);
}

std::string_view next_step_for_port(Reason reason) {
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
    default:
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

std::string describe(const Fault& fault) {
  std::string text = fault.of_host() ? "every rail " : "";
  if (!fault.port.device.empty()) text += to_string(fault.port) + " ";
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
  if (fault.of_host()) return "check the host's load, CPU frequency, memory and IOMMU settings";
  if (fault.loopback && fault.port == fault.peer_port && fault.reason != Reason::port_down)
    return "no cable takes part; check the NIC, its PCIe slot and the host";
  if (fault.blame == Blame::local) return next_step_for_port(fault.reason);
  if (fault.blame == Blame::peer) return "see the peer's port fault";
  if (fault.reason == Reason::mtu) return "check the MTU of the switches on this rail";
  if (fault.blame == Blame::path)
    return "trace this flow label through the switches, and check the links it takes";
  if (fault.blame == Blame::switch_) return "check the uplinks of the two nodes' leaf switches";
  return "check what this rail's links share, and both ends of this one";
}

}  // namespace fabricprobe
