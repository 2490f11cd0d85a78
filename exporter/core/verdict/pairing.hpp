#pragma once

#include <span>

#include "exporter/core/verdict/view.hpp"

namespace fabricprobe {

// For each port of `mine`, the port of `theirs` that is on the same rail, if there is one. Device names
// play no part, and both ends come to the same answer.
using RailMatch = std::vector<std::optional<size_t>>;
RailMatch match_rails(std::span<const PortView> mine, std::span<const PortView> theirs);

// The partition in which two ports can talk: `wanted`, or else the first that they share. One of the two
// must be a full member. Nothing where there are no partitions, as on Ethernet.
Attempt<std::optional<uint16_t>> choose_partition(const PortView& a, const PortView& b,
                                                  std::optional<uint16_t> wanted);

}  // namespace fabricprobe
