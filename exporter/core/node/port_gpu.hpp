#pragma once

#include "probe/gpu/gpu.hpp"
#include "probe/hardware/gpu_affinity.hpp"

namespace fabricprobe {

// What is known of the GPU that one port is paired with.
class PortGpu {
 public:
  void opened(GpuReport report) {
    report_ = std::move(report);
    trouble_.reset();
  }
  // Starting the driver is costly, and for a while it would only say the same again.
  void refused(Problem why, Time until) {
    trouble_ = std::move(why);
    rests_until_ = until;
  }

  std::optional<Problem> resting(Time now) const { return now < rests_until_ ? trouble_ : std::nullopt; }
  const std::optional<Problem>& trouble() const { return trouble_; }
  const std::optional<GpuReport>& report() const { return report_; }

 private:
  std::optional<GpuReport> report_;
  std::optional<Problem> trouble_;
  Time rests_until_{};
};

}  // namespace fabricprobe
