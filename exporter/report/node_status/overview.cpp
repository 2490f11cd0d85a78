#include "exporter/report/node_status/overview.hpp"

namespace fabricprobe {

std::string_view version() { return FABRICPROBE_VERSION; }

std::string version_line() {
  return fmt::format("fabricprobe {} ({} GPU support)", version(),
                     FABRICPROBE_GPU_SUPPORT ? "with" : "without");
}

std::optional<Problem> Overview::why_gpu_not_probed(const LocalPort& port) const {
  if (!node.settings().ports.with_gpus) return std::nullopt;
  return port.gpu.trouble() ? port.gpu.trouble() : node.gpu_obstacle(port, true, now.steady);
}

std::optional<Problem> Overview::why_not_probed(const LocalPort& port) const {
  auto why = node.why_not_probed(port, now.steady);
  if (why && why->reason == Reason::paused && pause) why->detail = pause->reason;
  return why;
}

}  // namespace fabricprobe
