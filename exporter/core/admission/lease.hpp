#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "probe/base/units.hpp"

namespace fabricprobe {

// The right to run a timed transfer on this node: one at a time, first come, first served. Claims of one
// group, such as the two ends of a loopback, hold it together.
//
// Every holder works under a deadline, and releases its claim only after its QPs are gone.
class Lease {
 public:
  using Ticket = uint64_t;
  // Long enough for a few transfers ahead; short enough that a meeting still ends inside its slot.
  static constexpr Duration kPatience = 2s;

  // Calls `granted`, at once or from a later release().
  Ticket claim(uint64_t group, std::function<void()> granted);
  // Of a claim that is held or still waiting.
  void release(Ticket ticket);

 private:
  struct Claim {
    Ticket ticket;
    uint64_t group;
    std::function<void()> granted;  // empty once held
  };

  void grant();

  std::vector<Claim> claims_;
  Ticket next_ticket_ = 1;
};

// Two nodes take their leases in this order, so that no ring of them can wait for each other.
inline bool leases_first(const std::string& node, const std::string& peer) { return node <= peer; }

}  // namespace fabricprobe
