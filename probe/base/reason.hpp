#pragma once

#include <cstdint>
#include <string>

#include "probe/base/names.hpp"
#include "probe/base/result.hpp"

namespace fabricprobe {

// The closed list of reasons for which a probe fails, a port is at fault, or a probe is skipped.
enum class Reason : uint8_t {
  // A probe failed.
  slow,
  timeout,
  unreachable,
  mtu,
  corrupt,
  transfer_error,
  latency,
  port_down,
  port_missing,
  // Only ports have these.
  intermittent,
  gpu_path,
  gpu_slot,
  flapping,
  low_rate,
  low_mtu,
  pcie,
  link_errors,
  // A probe was skipped, and says nothing about the link.
  busy,
  starting,
  budget,
  paused,
  lease,
  host_stall,
  congestion,
  peer_away,
  key_mismatch,
  version_mismatch,
  local_setup,
  peer_setup,
  not_active,
  unsupported,
  rail_unmatched,
  address_mismatch,
  rate_unknown,
  traffic_unknown,
  gpu_unsupported,
  gpu_busy,
  gpu_driver,
};
constexpr auto names_of(Reason) {
  return names("slow", "timeout", "unreachable", "mtu", "corrupt", "transfer_error", "latency", "port_down",
               "port_missing", "intermittent", "gpu_path", "gpu_slot", "flapping", "low_rate", "low_mtu",
               "pcie", "link_errors", "busy", "starting", "budget", "paused", "lease", "host_stall",
               "congestion", "peer_away", "key_mismatch", "version_mismatch", "local_setup", "peer_setup",
               "not_active", "unsupported", "rail_unmatched", "address_mismatch", "rate_unknown",
               "traffic_unknown", "gpu_unsupported", "gpu_busy", "gpu_driver");
}

constexpr bool is_probe_failure(Reason reason) { return reason < Reason::intermittent; }
constexpr bool is_skip(Reason reason) { return reason >= Reason::busy; }

constexpr bool is_gpu_skip(Reason reason) { return reason >= Reason::gpu_unsupported; }

// Why a probe, or one step of it, did not pass.
struct Problem {
  Reason reason = Reason::local_setup;
  std::string detail;

  bool operator==(const Problem&) const = default;
};

template <typename T>
using Attempt = tl::expected<T, Problem>;

template <typename... Args>
tl::unexpected<Problem> problem(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Problem{reason, fmt::format(format, std::forward<Args>(args)...)});
}

}  // namespace fabricprobe
