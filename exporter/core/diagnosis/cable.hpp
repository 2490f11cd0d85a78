#pragma once

#include <string>

#include "exporter/config/hosts/switch_addresses.hpp"

namespace fabricprobe {

// A link between two switches, in one direction.
struct Cable {
  std::string id;  // equal on all nodes that see it, whichever addresses they know its switches by
  // What answered on either side. On InfiniBand, a GUID and a port. Empty for a switch that does not answer.
  std::string from;
  std::string to;
  std::string from_name;
  std::string to_name;
  bool exact = false;  // else it is one of the links between the two switches

  // `numbered` says that switches answer from the port that received, so that `to` alone tells the cable.
  static Cable between(std::string from, std::string to, bool numbered, bool exact,
                       const SwitchAddresses& names);
};

// "the cable from leaf1 port swp49 to spine2 port swp1"
std::string describe(const Cable& cable);

}  // namespace fabricprobe
