#pragma once

#include "exporter/core/messages/probe_json.hpp"
#include "exporter/host/gpu_helper/gpu_process.hpp"

// A request is one line, {"call": NAME, ...}, and its answer another: {"value": ...} or {"problem": ...}.

namespace fabricprobe {

FABRICPROBE_JSON(Subnet, base, prefix_bits)
FABRICPROBE_JSON(GidRule, index, subnet, netdev)
FABRICPROBE_JSON(EndpointOptions, role, spec, gid, ip)
FABRICPROBE_JSON(BufferOptions, numa_node, relaxed_ordering)
FABRICPROBE_JSON(PcieLink, gigatransfers, lanes)
FABRICPROBE_JSON(GpuReport, bus_id, registration, exports_dma_buf, copy_rate, slot)
FABRICPROBE_JSON(ListedGpu, name, loss)
FABRICPROBE_JSON(Measurement, problem, bytes, elapsed, stalled, wire_time, complete)

}  // namespace fabricprobe
