#include "probe/verbs/device.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "probe/verbs/errors.hpp"
#include "probe/verbs/transitions.hpp"

namespace fabricprobe {
namespace {

Attempt<Handle<ibv_context>> open_context(const PortId& port) {
  int count = 0;
  const Handle<ibv_device*> list(ibv_get_device_list(&count));
  for (ibv_device* device : std::span(list.get(), list ? count : 0)) {
    if (port.device == ibv_get_device_name(device)) {
      return created(ibv_open_device(device), "ibv_open_device", port);
    }
  }
  return problem(Reason::local_setup,
                 "{} is in sysfs but not in verbs: install its provider library (ibverbs-providers), load "
                 "ib_uverbs, and in a container mount /dev/infiniband",
                 port.device);
}

GidType gid_type_of(uint32_t type, const ibv_port_attr& port) {
  if (type == IBV_GID_TYPE_ROCE_V2) return GidType::roce_v2;
  return port.link_layer == IBV_LINK_LAYER_ETHERNET ? GidType::roce_v1 : GidType::infiniband;
}

}  // namespace

Attempt<std::shared_ptr<Device>> Device::open(const PortId& port, const BufferOptions& options) {
  auto device = std::make_shared<Device>();
  device->port_ = port;
  device->options_ = options;

  auto context = open_context(port);
  if (!context) return pass_on(context);
  device->context_ = std::move(*context);
  device->listed_in_sysfs_ = ::access(device->context_->device->dev_path, F_OK) == 0;
  ::fcntl(device->event_descriptor(), F_SETFL, O_NONBLOCK);

  const auto queried =
      zero_or_errno(ibv_query_device(&device->context(), &device->limits_), "ibv_query_device", port);
  if (!queried) return pass_on(queried);

  auto domain = created(ibv_alloc_pd(&device->context()), "ibv_alloc_pd", port);
  if (!domain) return pass_on(domain);
  device->domain_ = std::move(*domain);

  auto buffer = make_host_buffer(device->domain(), port, kHalfBytes, options);
  if (!buffer) return pass_on(buffer);
  device->buffer_ = std::move(*buffer);
  return device;
}

Attempt<ibv_port_attr> Device::query_port() const {
  ibv_port_attr port{};
  const auto queried =
      zero_or_errno(ibv_query_port(context_.get(), port_.number, &port), "ibv_query_port", port_);
  if (!queried) return pass_on(queried);
  return port;
}

Attempt<std::vector<Gid>> Device::gid_table(const ibv_port_attr& port, bool with_netdevs) const {
  // The call gives the entries in use of all the device's ports, and fails if they do not fit. It also
  // fails if offered 64 KiB, which the tables of a device with many ports exceed.
  const size_t room = std::min(static_cast<size_t>(port.gid_tbl_len) * limits_.phys_port_cnt,
                               UINT16_MAX / sizeof(ibv_gid_entry));
  const auto entries = std::make_unique_for_overwrite<ibv_gid_entry[]>(room);  // NOLINT(*-avoid-c-arrays)
  const auto count = count_or_negative(ibv_query_gid_table(context_.get(), entries.get(), room, 0),
                                       "ibv_query_gid_table", port_);
  if (!count) return pass_on(count);

  std::vector<Gid> table;
  for (const auto& entry : std::span(entries.get(), *count)) {
    if (std::cmp_not_equal(entry.port_num, port_.number)) continue;
    Gid gid{.index = static_cast<int>(entry.gid_index), .type = gid_type_of(entry.gid_type, port)};
    std::ranges::copy(entry.gid.raw, gid.address.begin());
    std::array<char, IF_NAMESIZE> name{};
    if (with_netdevs && ::if_indextoname(entry.ndev_ifindex, name.data()) != nullptr)
      gid.netdev = name.data();
    table.push_back(std::move(gid));
  }
  return table;
}

Attempt<PortAddress> Device::address(const GidRule& rule) const {
  const auto port = query_port();
  if (!port) return pass_on(port);
  if (port->state != IBV_PORT_ACTIVE && port->state != IBV_PORT_ACTIVE_DEFER) {
    return problem(Reason::not_active, "{} is not active", to_string(port_));
  }
  const auto table = gid_table(*port, !rule.netdev.empty());
  if (!table) return pass_on(table);
  const auto gid = choose_gid(*table, rule);
  if (!gid) {
    return problem(
        Reason::local_setup,
        "{} has no usable GID: give its interface an address, or correct gid_index, gid_subnet and "
        "gid_netdev",
        to_string(port_));
  }
  return PortAddress{
      .link_layer = port->link_layer == IBV_LINK_LAYER_ETHERNET ? LinkLayer::ethernet : LinkLayer::infiniband,
      .gid = *gid,
      .lid = port->lid,
      .mtu = mtu_bytes(port->active_mtu),
      .grh_required = (port->flags & IBV_QPF_GRH_REQUIRED) != 0,
      .reads_initiated = limits_.max_qp_init_rd_atom,
      .reads_served = limits_.max_qp_rd_atom,
  };
}

Attempt<uint16_t> Device::pkey_index(std::optional<uint16_t> partition) const {
  if (!partition) return 0;
  for (const uint16_t membership : {kFullMember, uint16_t{0}}) {
    const int index = ibv_get_pkey_index(context_.get(), port_.number, htobe16(*partition | membership));
    if (index >= 0) return index;
  }
  return problem(Reason::address_mismatch, "{} is not in partition {:#06x}", to_string(port_), *partition);
}

Device::Events Device::take_events() {
  Events events;
  ibv_async_event event{};
  while (ibv_get_async_event(context_.get(), &event) == 0) {
    switch (event.event_type) {
      case IBV_EVENT_DEVICE_FATAL:
        events.fatal = true;
        break;
      case IBV_EVENT_PORT_ACTIVE:
      case IBV_EVENT_PORT_ERR:
      case IBV_EVENT_LID_CHANGE:
      case IBV_EVENT_PKEY_CHANGE:
      case IBV_EVENT_GID_CHANGE:
        events.port_changed = true;
        break;
      default:  // a QP's trouble reaches its probe as a completion or a deadline
        break;
    }
    // Destroying a QP waits for this.
    ibv_ack_async_event(&event);
  }
  events.fatal |= errno == EIO;
  return events;
}

bool Device::being_removed() const {
  return listed_in_sysfs_ && ::access(context_->device->dev_path, F_OK) != 0;
}

}  // namespace fabricprobe
