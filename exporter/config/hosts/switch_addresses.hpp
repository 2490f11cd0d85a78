#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probe/hardware/gid.hpp"
#include "probe/hardware/switch_port.hpp"

namespace fabricprobe {

// The addresses from which switches answer a trace, as the cabling file lists them. Every node keeps them
// all, so they are packed.
class SwitchAddresses {
 public:
  struct Place {
    SwitchPort here;   // without a port if the address stands for the whole switch
    SwitchPort there;  // the other end of that port's cable
  };

  void add(const Address& address, const Place& place);
  // Call after the last add().
  void sort();

  std::optional<Place> find(const std::string& address) const;
  bool empty() const { return entries_.empty(); }
  std::vector<std::string> all() const;

 private:
  struct Entry {
    Address address;
    uint32_t names = 0;  // where its four lines begin
  };

  std::vector<Entry> entries_;
  std::string names_;
};

}  // namespace fabricprobe
