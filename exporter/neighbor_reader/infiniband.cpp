#include "exporter/neighbor_reader/infiniband.hpp"

namespace fabricprobe {

Result<SwitchPort> ask_switch(ManagementPorts& ports, const PortId& port) {
  return ports.of(port).and_then([&](Management management) -> Result<SwitchPort> {
    const auto leaf = management.node({});
    // Its driver may have been loaded anew.
    if (!leaf) ports.close(port);
    if (!leaf)
      return error("its switch does not answer, as when the fabric has an M_Key; use a cabling_file");
    if (!leaf->is_switch) return error("it is not cabled to a switch");
    return leaf->entry;
  });
}

Neighbors SwitchAsker::look(const std::vector<PortId>& linked, Time now) {
  // A cable that was pulled may come back at another switch port.
  std::erase_if(ports_, [&](const auto& port) {
    return port.second.answer && !std::ranges::contains(linked, port.first);
  });
  Neighbors neighbors;
  for (const auto& port : linked) {
    auto& [answer, backoff] = ports_[port];
    if (now >= backoff.next) {
      answer = ask_(port);
      if (answer) {
        backoff = {.next = now + interval_};
      } else {
        backoff.refused(interval_, now);
        fmt::print(stderr, "{}: {}; the next try is in {}\n", to_string(port), answer.error(),
                   to_string(backoff.wait));
      }
    }
    if (answer) {
      neighbors.cables.push_back({to_string(port), *answer});
    } else {
      neighbors.troubles.push_back(fmt::format("{}: {}", to_string(port), answer.error()));
    }
  }
  return neighbors;
}

}  // namespace fabricprobe
