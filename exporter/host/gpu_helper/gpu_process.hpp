#pragma once

#include "probe/gpu/gpu.hpp"
#include "probe/measure/endpoint.hpp"
#include "probe/verbs/buffer.hpp"

// Every use of a GPU runs in a process of its own, which ends with the probe. So no context, memory or handle
// is left between probes, and a driver that hangs or crashes takes only that process with it. Calls block.

namespace fabricprobe {

// For starting the driver and making a context.
constexpr Duration kGpuStartPatience = 12s;

struct OpenedEndpoint {
  std::shared_ptr<Endpoint> endpoint;
  std::optional<GpuReport> report;  // with GPU memory
};
// The verbs run in the helper too, since peermem can register only its own process's GPU memory.
Attempt<OpenedEndpoint> open_gpu_endpoint(const std::string& gpu, const PortId& port,
                                          const BufferOptions& buffer, const EndpointOptions& options);

Attempt<std::vector<ListedGpu>> list_gpus_safely();
Attempt<GpuReport> examine_gpu(const std::string& gpu);

// The helper's side, on its standard input and output.
int run_gpu_helper();

}  // namespace fabricprobe
