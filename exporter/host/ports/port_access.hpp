#pragma once

#include <memory>

#include "exporter/config/settings/config.hpp"
#include "probe/base/reason.hpp"
#include "probe/verbs/address.hpp"

namespace fabricprobe {

class Device;

// One port's open verbs device, and what verbs say of the port. Calls block.
struct PortAccess {
  std::shared_ptr<Device> device;
  std::optional<PortAddress> address;  // the last that was read; it outlasts the device
  std::optional<Problem> problem;
  bool tested = false;  // `problem` is what a try at the NIC gave
  int nic_errors = 0;   // in a row

  // Opens the device if need be, and reads the address. A NIC that is new or `suspect` must make queue pairs.
  void refresh(const Port& port, const PortSettings& settings, bool suspect);
  bool same_as(const PortAccess& other) const;
};

}  // namespace fabricprobe
