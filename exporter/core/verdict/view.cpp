#include "exporter/core/verdict/view.hpp"

#include <algorithm>

#include "probe/base/random.hpp"

namespace fabricprobe {

// Nodes must agree on it, and it is stored.
uint32_t kind_of(const PortView& port) {
  uint64_t hash = 0;
  for (const auto* text : {&port.model, &port.pci_address}) {
    for (const unsigned char c : *text) hash = mix(hash + c);
  }
  return static_cast<uint32_t>(hash);
}

bool has_reached(const PortView& port, const PortView& other) {
  return port.reached.size() >= kMostKindsReached || std::ranges::contains(port.reached, kind_of(other));
}

}  // namespace fabricprobe
