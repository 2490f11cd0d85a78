#pragma once

#include <cstdint>
#include <string>

#include "probe/base/names.hpp"
#include "probe/base/result.hpp"

namespace fabricprobe {

enum class ReasonKind : uint8_t {
  failure,    // a probe failed
  condition,  // a port or a host has it, whatever a single probe says
  skip,       // a probe was skipped, and says nothing about the link
  gpu_skip,   // the same, for a transfer in GPU memory only
};

enum class ReasonTrait : uint8_t {
  plain,
  port_state,  // it shows in the port's negotiated values or its counters, without any probe
  outage,      // the same, and the port carries nothing at all
  transient,   // a skip that is worth another try at once
};

struct ReasonProperties {
  ReasonKind kind;
  ReasonTrait trait;
  std::string_view next_step;  // if the blame is local
};

constexpr std::string_view kChangeCable = "reseat or replace the cable";
constexpr std::string_view kAskDoctor = "run 'fabricprobe doctor' on this node";

// Every reason, with its properties. The names are public, and their order means nothing.
// clang-format off
#define FABRICPROBE_REASONS(R) \
  R(slow, failure, plain, kChangeCable) \
  R(timeout, failure, plain, kChangeCable) \
  R(unreachable, failure, plain, "check that the cable is seated at both ends and that the switch port is up") \
  R(mtu, failure, plain, "check the MTU of this port's switch port") \
  R(corrupt, failure, plain, "drain the node, and test its memory and the NIC") \
  R(transfer_error, failure, plain, "look up the completion status, and read dmesg for NIC or IOMMU errors") \
  R(latency, failure, plain, "check the NUMA binding, the CPU's power states and the PCIe link's power saving") \
  R(port_down, failure, outage, "check that the cable is seated at both ends and that the switch port is up") \
  R(port_missing, failure, outage, "look for the NIC in lspci and dmesg; reseat or replace it") \
  R(intermittent, condition, plain, kChangeCable) \
  R(lossy, condition, plain, kChangeCable) \
  R(slow_under_load, condition, plain, "when the job has ended, run 'fabricprobe status --probe'; if that fails, replace the cable") \
  R(below_peers, condition, plain, "compare this port's firmware, PCIe settings and cable with its peers'") \
  R(slow_together, condition, plain, "check what these ports share: a PCIe slot or switch, the host's memory, or uplinks") \
  R(miscabled, condition, plain, "move the cable to the switch port where it belongs, or correct the cabling_file") \
  R(withdrawn, condition, plain, "check the link's state and its routing session on both switches") \
  R(gpu_path, condition, plain, "the cable is fine; check ACS on the PCIe switches, and the IOMMU's mode") \
  R(gpu_slot, condition, plain, "the cable is fine; reseat the GPU, and check its riser") \
  R(flapping, condition, port_state, kChangeCable) \
  R(low_rate, condition, port_state, "reseat or replace the cable, then check the switch port's speed") \
  R(low_mtu, condition, port_state, "set this interface's MTU to that of its peers") \
  R(pcie, condition, port_state, "reseat the NIC, and check its riser and the slot's firmware settings") \
  R(link_errors, condition, port_state, kChangeCable) \
  R(nic_error, condition, outage, "read dmesg for firmware errors; reset the NIC or reboot the node") \
  R(bit_errors, condition, plain, "clean the connectors, and replace the cable or transceiver at the next chance") \
  R(pause_storm, condition, plain, "read dmesg for a stalled NIC, and check its PCIe link and the host's memory load") \
  R(pcie_errors, condition, plain, "read dmesg for AER messages; reseat the NIC, and check its riser") \
  R(rate_understated, condition, plain, "set ports.expected_rate to the port's real rate") \
  R(not_listed, condition, plain, "add this node to the peers, or set node_name") \
  R(config_rejected, condition, plain, "correct the file; 'fabricprobe serve --check-config' tests it") \
  R(state_unsaved, condition, plain, "make room in state_dir, and let the service write there") \
  R(busy, skip, plain, kAskDoctor) \
  R(starting, skip, transient, kAskDoctor) \
  R(budget, skip, plain, kAskDoctor) \
  R(paused, skip, plain, kAskDoctor) \
  R(lease, skip, transient, kAskDoctor) \
  R(host_stall, skip, transient, kAskDoctor) \
  R(congestion, skip, plain, kAskDoctor) \
  R(peer_away, skip, plain, kAskDoctor) \
  R(key_mismatch, skip, plain, "copy the same key file to every node") \
  R(version_mismatch, skip, plain, "finish the upgrade") \
  R(local_setup, skip, plain, kAskDoctor) \
  R(peer_setup, skip, plain, kAskDoctor) \
  R(not_active, skip, plain, "check the cables and the subnet manager") \
  R(lent, skip, plain, kAskDoctor) \
  R(unsupported, skip, plain, kAskDoctor) \
  R(rail_unmatched, skip, plain, "check the port's address, or declare ports.rails") \
  R(address_mismatch, skip, plain, "check the port's address, routes and partition") \
  R(never_reached, skip, plain, "check what the port is cabled to; if that is no part of the fabric, leave it out with ports.select") \
  R(rate_unknown, skip, transient, kAskDoctor) \
  R(traffic_unknown, skip, plain, kAskDoctor) \
  R(unconfirmed, skip, plain, kAskDoctor) \
  R(other, skip, plain, "ask that node's own 'fabricprobe status', which is newer") \
  R(gpu_unsupported, gpu_skip, plain, kAskDoctor) \
  R(gpu_busy, gpu_skip, plain, kAskDoctor) \
  R(gpu_driver, gpu_skip, plain, kAskDoctor)
// clang-format on

#define FABRICPROBE_REASON_VALUE(name, ...) name,
#define FABRICPROBE_REASON_NAME(name, ...) std::string_view(#name),
#define FABRICPROBE_REASON_ROW(name, kind, trait, step) \
  ReasonProperties{ReasonKind::kind, ReasonTrait::trait, step},

enum class Reason : uint8_t { FABRICPROBE_REASONS(FABRICPROBE_REASON_VALUE) };
constexpr auto names_of(Reason) { return std::array{FABRICPROBE_REASONS(FABRICPROBE_REASON_NAME)}; }
inline constexpr EnumMap<Reason, ReasonProperties> kReasons{{FABRICPROBE_REASONS(FABRICPROBE_REASON_ROW)}};

#undef FABRICPROBE_REASON_VALUE
#undef FABRICPROBE_REASON_NAME
#undef FABRICPROBE_REASON_ROW

constexpr bool is_probe_failure(Reason reason) { return kReasons[reason].kind == ReasonKind::failure; }
constexpr bool is_gpu_skip(Reason reason) { return kReasons[reason].kind == ReasonKind::gpu_skip; }
constexpr bool is_skip(Reason reason) {
  return kReasons[reason].kind == ReasonKind::skip || is_gpu_skip(reason);
}
constexpr bool is_transient(Reason reason) { return kReasons[reason].trait == ReasonTrait::transient; }
constexpr bool is_outage(Reason reason) { return kReasons[reason].trait == ReasonTrait::outage; }
constexpr bool is_port_state(Reason reason) {
  return kReasons[reason].trait == ReasonTrait::port_state || is_outage(reason);
}

// Why a probe, or one step of it, did not pass.
struct Problem {
  Reason reason = Reason::local_setup;
  std::string detail;

  bool operator==(const Problem&) const = default;
};

template <typename T>
using Attempt = std::expected<T, Problem>;

template <typename... Args>
std::unexpected<Problem> problem(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Problem{reason, fmt::format(format, std::forward<Args>(args)...)});
}

}  // namespace fabricprobe
