#pragma once

#include "probe/gpu/gpu.hpp"

// NVML tells what state a GPU is in without making a context on it.

namespace fabricprobe {

struct FreeGpu {
  std::string bus_id;
  std::string uuid;
  std::optional<PcieLink> slot;
};

Attempt<std::vector<ListedGpu>> list_gpus();
Attempt<FreeGpu> find_free_gpu(const std::string& name);

}  // namespace fabricprobe
