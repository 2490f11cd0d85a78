#include "exporter/core/admission/lease.hpp"

#include <algorithm>
#include <utility>

namespace fabricprobe {

Lease::Ticket Lease::claim(uint64_t group, std::function<void()> granted) {
  const auto ticket = next_ticket_++;
  claims_.push_back({ticket, group, std::move(granted)});
  grant();
  return ticket;
}

void Lease::release(Ticket ticket) {
  std::erase_if(claims_, [&](const Claim& claim) { return claim.ticket == ticket; });
  grant();
}

void Lease::grant() {
  // A callback may claim or release, so the search begins anew after each.
  while (!claims_.empty()) {
    const auto held = std::ranges::find_if(claims_, [](const Claim& claim) { return !claim.granted; });
    const auto group = (held == claims_.end() ? claims_.front() : *held).group;
    const auto next =
        std::ranges::find_if(claims_, [&](const Claim& c) { return c.granted && c.group == group; });
    if (next == claims_.end()) return;
    std::exchange(next->granted, nullptr)();
  }
}

}  // namespace fabricprobe
