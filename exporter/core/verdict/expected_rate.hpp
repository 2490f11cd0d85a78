#pragma once

#include "exporter/core/verdict/view.hpp"

namespace fabricprobe {

// `line_rate` and `mtu` are what is intended, not what was negotiated: a port that came up short must not
// lower its own bar. For the same reason the PCIe limit is what the slot can do.
Capacity capacity_of(const Port& port, const std::optional<Gid>& gid, Rate line_rate, int mtu);

// The payload rate that a link between two such ports should give.
Rate expected_rate(const Capacity& a, const Capacity& b);
// Whether that is the rate of a PCIe link, and less than the wire's.
bool is_pcie_bound(const Capacity& a, const Capacity& b);

}  // namespace fabricprobe
