#pragma once

#include "probe/measure/endpoint.hpp"

namespace fabricprobe {

// One end of a count of lost packets, on an unreliable datagram queue pair. `options` has a count.
Attempt<std::shared_ptr<Endpoint>> open_counting_endpoint(const std::shared_ptr<Device>& device,
                                                          const EndpointOptions& options);

}  // namespace fabricprobe
