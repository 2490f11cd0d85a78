#pragma once

#include <functional>
#include <map>

#include "exporter/neighbor_reader/management.hpp"

namespace fabricprobe {

// A switch that refuses for want of a key sends a trap to the subnet manager each time. So it is asked half
// as often after each refusal, down to once a day.
struct Backoff {
  Duration wait{};
  Time next{};

  void refused(Duration first_wait, Time now) {
    wait = std::clamp<Duration>(2 * wait, first_wait, 24h);
    next = now + wait;
  }
};

// With two Get requests on the directed route of one hop.
Result<SwitchPort> ask_switch(ManagementPorts& ports, const PortId& port);

// Decides when each port's switch is asked.
class SwitchAsker {
 public:
  using Ask = std::function<Result<SwitchPort>(const PortId&)>;

  SwitchAsker(Duration interval, Ask ask) : interval_(interval), ask_(std::move(ask)) {}

  Neighbors look(const std::vector<PortId>& linked, Time now);

 private:
  struct Asked {
    Result<SwitchPort> answer;
    Backoff backoff;
  };

  Duration interval_;
  Ask ask_;
  std::map<PortId, Asked> ports_;
};

}  // namespace fabricprobe
