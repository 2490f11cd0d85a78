#include "exporter/neighbor_reader/management.hpp"

#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include <array>
#include <cstring>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr unsigned kDisabled = 3;
constexpr unsigned kLinkUp = 5;
constexpr unsigned kPatienceMilliseconds = 500;

struct Attribute {
  std::array<char, IB_MAD_SIZE> bytes{};

  uint32_t operator[](MAD_FIELDS field) { return mad_get_field(bytes.data(), 0, field); }
};

std::optional<Attribute> get(ibmad_port& agent, uint8_t own_port, const Management::Path& path,
                             unsigned attribute, int modifier = 0) {
  ib_portid_t route{.drpath = {.cnt = 1 + static_cast<int>(path.size()), .drslid = 0xffff, .drdlid = 0xffff}};
  route.drpath.p[1] = own_port;
  std::ranges::copy(path, &route.drpath.p[2]);
  Attribute answer;
  if (smp_query_via(answer.bytes.data(), &route, attribute, modifier, kPatienceMilliseconds, &agent) ==
      nullptr)
    return std::nullopt;
  return answer;
}

int lanes_of(uint32_t code) {
  constexpr std::array kLanes{1, 4, 8, 12, 2};  // by bit
  return code == 0 || code > 16 ? 0 : kLanes[std::countr_zero(code)];
}

// Each speed is a bit that doubles it, but for FDR's 14. XDR has its own field, LinkSpeedExtActive2, which
// older releases of libibmad do not know.
double lane_gigabits_of(Attribute& port_info) {
  if ((port_info.bytes[56] & 0x40) != 0) return 200;
  const auto extended = port_info[IB_PORT_LINK_SPEED_EXT_ACTIVE_F];
  return extended > 0 ? std::max(14.0, 12.5 * extended) : 2.5 * port_info[IB_PORT_LINK_SPEED_ACTIVE_F];
}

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

Result<Management> Management::open(const PortId& port) {
  std::array<int, 3> classes{IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS};
  auto device = port.device;
  auto* agent = mad_rpc_open_port(device.data(), port.number, classes.data(), classes.size());
  if (agent == nullptr) return error("cannot use its umad device: {}", errno_text(errno));
  mad_rpc_set_retries(agent, 1);
  Management management;
  management.agent_.reset(agent, mad_rpc_close_port);
  management.own_port_ = static_cast<uint8_t>(port.number);
  return management;
}

std::optional<Management::Node> Management::node(const Path& path) {
  auto info = get(*agent_, own_port_, path, IB_ATTR_NODE_INFO);
  if (!info) return std::nullopt;
  if ((*info)[IB_NODE_TYPE_F] != IB_NODE_SWITCH) return Node();
  const auto description = get(*agent_, own_port_, path, IB_ATTR_NODE_DESC);
  if (!description) return std::nullopt;
  const auto guid = fmt::format("{:#018x}", mad_get_field64(info->bytes.data(), 0, IB_NODE_GUID_F));
  const auto* text = description->bytes.data();
  return Node{true,
              {switch_name({text, ::strnlen(text, IB_SMP_DATA_SIZE)}, guid),
               std::to_string((*info)[IB_NODE_LOCAL_PORT_F]), guid},
              static_cast<int>((*info)[IB_NODE_NPORTS_F]),
              (*info)[IB_NODE_DEVID_F]};
}

std::optional<Management::Link> Management::link(const Path& path, int port) {
  return get(*agent_, own_port_, path, IB_ATTR_PORT_INFO, port).transform([](Attribute info) {
    const auto state = info[IB_PORT_PHYS_STATE_F];
    return Link{state == kDisabled, state == kLinkUp ? lanes_of(info[IB_PORT_LINK_WIDTH_ACTIVE_F]) : 0,
                lane_gigabits_of(info), static_cast<int>(info[IB_PORT_LID_F])};
  });
}

void Management::read_errors(int lid, int port, SeenUplink::End& end) {
  ib_portid_t address{.lid = lid};
  Attribute counters;
  if (lid == 0 || pma_query_via(counters.bytes.data(), &address, port, kPatienceMilliseconds,
                                IB_GSI_PORT_COUNTERS, agent_.get()) == nullptr)
    return;
  end.errors = 0;
  for (const auto& [field, ceiling] :
       {std::pair(IB_PC_ERR_SYM_F, 0xffffU), std::pair(IB_PC_ERR_RCV_F, 0xffffU),
        std::pair(IB_PC_LINK_RECOVERS_F, 0xffU)}) {
    *end.errors += counters[field];
    end.saturated |= counters[field] == ceiling;
  }
}

}  // namespace fabricprobe
