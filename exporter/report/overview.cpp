#include "exporter/report/overview.hpp"

namespace fabricprobe {

std::string_view version() { return FABRICPROBE_VERSION; }

std::optional<Problem> Overview::why_gpu_not_probed(const LocalPort& port) const {
  if (!node.settings().ports.with_gpus) return std::nullopt;
  return port.gpu.trouble() ? port.gpu.trouble() : node.gpu_obstacle(port, true, now.steady);
}

std::optional<Problem> Overview::why_not_probed(const LocalPort& port) const {
  if (port.view.unusable) return port.view.unusable;
  if (node.paused()) return Problem{Reason::paused, pause ? pause->reason : ""};
  if (node.kinds().empty()) return std::nullopt;
  if (!port.view.capacity) return Problem{Reason::rate_unknown, "set ports.expected_rate"};
  const auto reason = node.occupied(port, now.steady);
  if (reason == Reason::traffic_unknown && port.hides_traffic()) {
    return Problem{*reason,
                   "a job on its virtual functions cannot be seen; if none uses them, set "
                   "ports.ignore_virtual_functions"};
  }
  if (reason == Reason::traffic_unknown) {
    return Problem{
        *reason,
        "no counter shows its traffic, so a job cannot be seen; probe.quiet_period: 0 probes regardless"};
  }
  return reason ? std::optional(Problem{*reason}) : std::nullopt;
}

}  // namespace fabricprobe
