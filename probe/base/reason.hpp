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

// Every reason, with its kind. The names are public, and their order means nothing.
#define FABRICPROBE_REASONS(R)   \
  R(slow, failure)               \
  R(timeout, failure)            \
  R(unreachable, failure)        \
  R(mtu, failure)                \
  R(corrupt, failure)            \
  R(transfer_error, failure)     \
  R(latency, failure)            \
  R(port_down, failure)          \
  R(port_missing, failure)       \
  R(intermittent, condition)     \
  R(gpu_path, condition)         \
  R(gpu_slot, condition)         \
  R(flapping, condition)         \
  R(low_rate, condition)         \
  R(low_mtu, condition)          \
  R(pcie, condition)             \
  R(link_errors, condition)      \
  R(nic_error, condition)        \
  R(rate_understated, condition) \
  R(not_listed, condition)       \
  R(config_rejected, condition)  \
  R(state_unsaved, condition)    \
  R(busy, skip)                  \
  R(starting, skip)              \
  R(budget, skip)                \
  R(paused, skip)                \
  R(lease, skip)                 \
  R(host_stall, skip)            \
  R(congestion, skip)            \
  R(peer_away, skip)             \
  R(key_mismatch, skip)          \
  R(version_mismatch, skip)      \
  R(local_setup, skip)           \
  R(peer_setup, skip)            \
  R(not_active, skip)            \
  R(lent, skip)                  \
  R(unsupported, skip)           \
  R(rail_unmatched, skip)        \
  R(address_mismatch, skip)      \
  R(never_reached, skip)         \
  R(rate_unknown, skip)          \
  R(traffic_unknown, skip)       \
  R(unconfirmed, skip)           \
  R(other, skip)                 \
  R(gpu_unsupported, gpu_skip)   \
  R(gpu_busy, gpu_skip)          \
  R(gpu_driver, gpu_skip)

#define FABRICPROBE_REASON_VALUE(name, kind) name,
#define FABRICPROBE_REASON_NAME(name, kind) std::string_view(#name),
#define FABRICPROBE_REASON_KIND(name, kind) ReasonKind::kind,

enum class Reason : uint8_t { FABRICPROBE_REASONS(FABRICPROBE_REASON_VALUE) };
constexpr auto names_of(Reason) { return std::array{FABRICPROBE_REASONS(FABRICPROBE_REASON_NAME)}; }
inline constexpr EnumMap<Reason, ReasonKind> kReasonKinds{{FABRICPROBE_REASONS(FABRICPROBE_REASON_KIND)}};

#undef FABRICPROBE_REASON_VALUE
#undef FABRICPROBE_REASON_NAME
#undef FABRICPROBE_REASON_KIND

constexpr bool is_probe_failure(Reason reason) { return kReasonKinds[reason] == ReasonKind::failure; }
constexpr bool is_gpu_skip(Reason reason) { return kReasonKinds[reason] == ReasonKind::gpu_skip; }
constexpr bool is_skip(Reason reason) {
  return kReasonKinds[reason] == ReasonKind::skip || is_gpu_skip(reason);
}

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
