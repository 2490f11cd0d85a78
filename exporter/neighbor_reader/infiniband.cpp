#include "exporter/neighbor_reader/infiniband.hpp"

#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include <array>
#include <cstring>
#include <memory>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kUsualWait = 2min;
constexpr Duration kLongestWait = 24h;
constexpr unsigned kLinkUp = 5;
constexpr unsigned kPatienceMilliseconds = 500;

}  // namespace

std::vector<PortId> linked_infiniband_ports() {
  std::vector<PortId> ports;
  const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> devices(
      umad_get_ca_device_list(), umad_free_ca_device_list);
  for (const auto* device = devices.get(); device != nullptr; device = device->next) {
    umad_ca_t card{};
    if (umad_get_ca(device->ca_name, &card) != 0) continue;
    for (const auto* port : card.ports) {
      if (port != nullptr && port->phys_state == kLinkUp && std::string_view(port->link_layer) != "Ethernet")
        ports.push_back({device->ca_name, port->portnum});
    }
    umad_release_ca(&card);
  }
  return ports;
}

std::string switch_name(std::string_view description, const std::string& guid) {
  // A managed switch says "MF0;leaf1:MQM9700/U1", and an unmanaged one its maker's name.
  if (const auto semicolon = description.find(';'); semicolon != std::string_view::npos)
    description = description.substr(semicolon + 1, description.find(':', semicolon) - semicolon - 1);
  description = trim(description);
  return description.empty() || description.contains("Technologies") ? guid : printable(description);
}

Result<SwitchPort> ask_switch(const PortId& port) {
  std::array<int, 2> classes{IB_SMI_CLASS, IB_SMI_DIRECT_CLASS};
  auto device = port.device;
  const std::unique_ptr<ibmad_port, decltype(&mad_rpc_close_port)> agent(
      mad_rpc_open_port(device.data(), port.number, classes.data(), classes.size()), mad_rpc_close_port);
  if (!agent) return error("cannot use its umad device: {}", errno_text(errno));
  mad_rpc_set_retries(agent.get(), 1);

  ib_portid_t next_hop{.drpath = {.cnt = 1, .drslid = 0xffff, .drdlid = 0xffff}};
  next_hop.drpath.p[1] = static_cast<uint8_t>(port.number);
  std::array<char, IB_SMP_DATA_SIZE> info{};
  std::array<char, IB_SMP_DATA_SIZE> description{};
  const auto get = [&](auto& answer, unsigned attribute) {
    return smp_query_via(answer.data(), &next_hop, attribute, 0, kPatienceMilliseconds, agent.get()) !=
           nullptr;
  };
  if (!get(info, IB_ATTR_NODE_INFO) || !get(description, IB_ATTR_NODE_DESC))
    return error("its switch does not answer, as when the fabric has an M_Key; use a cabling_file");
  if (mad_get_field(info.data(), 0, IB_NODE_TYPE_F) != IB_NODE_SWITCH)
    return error("it is not cabled to a switch");
  const auto guid = fmt::format("{:#018x}", mad_get_field64(info.data(), 0, IB_NODE_GUID_F));
  return SwitchPort{
      switch_name({description.data(), ::strnlen(description.data(), description.size())}, guid),
      std::to_string(mad_get_field(info.data(), 0, IB_NODE_LOCAL_PORT_F)), guid};
}

Neighbors SwitchAsker::look(const std::vector<PortId>& linked, Time now) {
  // A cable that was pulled may come back at another switch port.
  std::erase_if(ports_, [&](const auto& port) {
    return port.second.answer && std::ranges::count(linked, port.first) == 0;
  });
  Neighbors neighbors;
  for (const auto& port : linked) {
    auto& [answer, wait, next] = ports_[port];
    if (now >= next) {
      answer = ask_(port);
      wait = answer ? kUsualWait : std::clamp<Duration>(2 * wait, kUsualWait, kLongestWait);
      next = now + wait;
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
