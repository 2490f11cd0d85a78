#pragma once

#include <map>

#include "probe/hardware/counters.hpp"
#include "probe/hardware/port.hpp"

namespace fabricprobe {

// What a vendor asks about a port.
struct PortFacts {
  PortId id;
  std::string model;
  std::string firmware;
  std::string guid;
  std::string pci_address;
  std::map<Counter, uint64_t> errors;  // the cable's counters that are above zero

  static PortFacts of(const Port& port, const Counters& counters) {
    PortFacts facts{port.id, port.model, port.firmware, port.guid, port.pci_address};
    for (const auto counter : values_of<Counter>()) {
      if (counter <= Counter::link_downs && counters[counter] && counters[counter]->value > 0)
        facts.errors[counter] = counters[counter]->value;
    }
    return facts;
  }
};

}  // namespace fabricprobe
