#pragma once

#include <functional>
#include <map>

#include "exporter/config/neighbors/neighbors_file.hpp"
#include "probe/hardware/port.hpp"

namespace fabricprobe {

// This node's InfiniBand ports whose links are up.
std::vector<PortId> linked_infiniband_ports();

// With two Get requests on the directed route of one hop.
Result<SwitchPort> ask_switch(const PortId& port);

// What a switch is called, from its node description. One that nobody has named goes by its GUID.
std::string switch_name(std::string_view description, const std::string& guid);

// Decides when each port's switch is asked. One that refuses for want of a key sends a trap to the subnet
// manager each time, so it is asked less and less often.
class SwitchAsker {
 public:
  using Ask = std::function<Result<SwitchPort>(const PortId&)>;

  explicit SwitchAsker(Ask ask = ask_switch) : ask_(std::move(ask)) {}

  Neighbors look(const std::vector<PortId>& linked, Time now);

 private:
  struct Asked {
    Result<SwitchPort> answer;
    Duration wait{};
    Time next{};
  };

  Ask ask_;
  std::map<PortId, Asked> ports_;
};

}  // namespace fabricprobe
