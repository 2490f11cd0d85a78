#pragma once

#include <vector>

#include "exporter/core/diagnosis/fault.hpp"

namespace fabricprobe {

// What a restart must know of a port, should its device be gone or its link down.
struct KnownPort {
  PortId id;
  std::string pci_address;
  std::string rail;
  bool was_active = false;
  bool peers_have_it = false;
  std::vector<uint32_t> reached;
  PortId twin;  // the first port on its cable, if that is another

  bool operator==(const KnownPort&) const = default;
};

// What outlasts a restart of the exporter.
struct StoredState {
  std::vector<Fault> faults;  // of ports and of the host
  std::vector<KnownPort> ports;
  size_t port_count = 0;  // of the node, which may be more than are listed; 0 if not known
  bool in_doubt = false;  // a fault may have been lost, and not every port has been measured since
};

}  // namespace fabricprobe
