#include "probe/verbs/connection_manager.hpp"

#include "probe/base/descriptor.hpp"
#include "probe/base/random.hpp"
#include "probe/base/text.hpp"
#include "probe/verbs/errors.hpp"
#include "probe/verbs/socket_address.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kConnectDeadline = 3s;
constexpr int kResolveMilliseconds = 1500;

rdma_conn_param connection_parameters(const ConnectionManager::Request& request, size_t index) {
  return {.responder_resources = read_depth(request.remote.port, request.local),
          .initiator_depth = read_depth(request.local, request.remote.port),
          .retry_count = 7,
          .rnr_retry_count = 7,
          .qp_num = request.queues.addresses()[index].number};
}

}  // namespace

Attempt<std::unique_ptr<ConnectionManager>> ConnectionManager::open(const PortId& port,
                                                                    const std::optional<Address>& ip,
                                                                    bool listens) {
  if (!ip)
    return problem(Reason::local_setup, "rdma_cm needs an IP address on the interface of {}",
                   to_string(port));
  auto manager = std::make_unique<ConnectionManager>();
  manager->port_ = port;
  manager->rendezvous_.ip = *ip;
  manager->listens_ = listens;
  manager->channel_.reset(rdma_create_event_channel());
  if (!manager->channel_) {
    return problem(Reason::local_setup,
                   "rdma_cm: {}; load rdma_ucm, and give this user /dev/infiniband/rdma_cm",
                   errno_text(errno));
  }
  if (const auto listening = listens ? manager->listen() : Attempt<void>(); !listening)
    return pass_on(listening);
  return manager;
}

Attempt<void> ConnectionManager::checked(int status, std::string_view call) const {
  return zero_or_errno(status, call, port_);
}

Attempt<rdma_cm_id*> ConnectionManager::new_id() {
  rdma_cm_id* id = nullptr;
  return checked(rdma_create_id(channel_.get(), &id, nullptr, RDMA_PS_TCP), "rdma_create_id").transform([&] {
    return ids_.emplace_back(id).get();
  });
}

Attempt<void> ConnectionManager::listen() {
  rendezvous_.token = fresh_seed();
  return new_id().and_then([this](rdma_cm_id* id) {
    auto own = SocketAddress::of(rendezvous_.ip, 0);
    return checked(rdma_bind_addr(id, &own.any), "rdma_bind_addr")
        .and_then([&] { return checked(rdma_listen(id, 4), "rdma_listen"); })
        .transform([&] { rendezvous_.port = ntohs(rdma_get_src_port(id)); });
  });
}

Attempt<ConnectionManager::Event> ConnectionManager::await(std::initializer_list<rdma_cm_event_type> wanted) {
  while (becomes_readable(channel_->fd, deadline_ - Clock::now())) {
    rdma_cm_event* raw = nullptr;
    if (const auto got = checked(rdma_get_cm_event(channel_.get(), &raw), "rdma_get_cm_event"); !got)
      return pass_on(got);
    Event event{raw->event, raw->id};
    const int status = raw->status;
    if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST) {
      ids_.emplace_back(event.id);
      const auto& call = raw->param.conn;
      if (call.private_data_len >= sizeof event.token)
        std::memcpy(&event.token, call.private_data, sizeof event.token);
    }
    rdma_ack_cm_event(raw);

    if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST && event.token != rendezvous_.token) {
      rdma_reject(event.id, nullptr, 0);
      ids_.pop_back();
    } else if (std::ranges::contains(wanted, event.type)) {
      return event;
    } else if (event.type != RDMA_CM_EVENT_ESTABLISHED) {
      // A peer that rejects the call was reached, so the link is not to blame.
      const bool refused =
          event.type == RDMA_CM_EVENT_REJECTED || status == -ENETUNREACH || status == -ENODEV;
      return problem(refused ? Reason::address_mismatch : Reason::unreachable, "{}, status {}",
                     rdma_event_str(event.type), status);
    }
  }
  return problem(Reason::unreachable, "rdma_cm made no connection within {}", to_string(kConnectDeadline));
}

Attempt<void> ConnectionManager::advance(const Request& request, size_t index, rdma_cm_id& id,
                                         std::initializer_list<ibv_qp_state> states) {
  // Where ports share a subnet, the kernel's routes can pick another one.
  if (port_.device != ibv_get_device_name(id.verbs->device)) {
    return problem(Reason::local_setup, "rdma_cm chose another device for {}; give each port its own route",
                   to_string(port_));
  }
  for (const auto state : states) {
    Transition step{.attributes = {.qp_state = state}};
    if (auto made = checked(rdma_init_qp_attr(&id, &step.attributes, &step.mask), "rdma_init_qp_attr"); !made)
      return made;
    // The mask decides which of these apply. The manager's own values suit a long-lived connection.
    step.attributes.qp_access_flags = request.remote_access;
    step.attributes.ah_attr.grh.flow_label = request.path.flow_labels[index];
    step.attributes.max_dest_rd_atomic = read_depth(request.remote.port, request.local);
    step.attributes.max_rd_atomic = read_depth(request.local, request.remote.port);
    step.attributes.timeout = ack_timeout_code(request.ack_timeout);
    step.attributes.min_rnr_timer = kRnrTimerCode;
    if (auto applied = request.queues.apply(index, step); !applied) return applied;
  }
  return {};
}

Attempt<void> ConnectionManager::call(const Request& request, size_t index) {
  const auto id = new_id();
  if (!id) return pass_on(id);
  const auto& peer = *request.remote.rendezvous;
  auto parameters = connection_parameters(request, index);
  parameters.private_data = &peer.token;
  parameters.private_data_len = sizeof peer.token;
  auto service_type = static_cast<uint8_t>(request.path.traffic_class);

  return checked(rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &service_type, sizeof service_type),
                 "rdma_set_option")
      .and_then([&] {
        auto from = SocketAddress::of(rendezvous_.ip, 0);
        auto to = SocketAddress::of(peer.ip, peer.port);
        return checked(rdma_resolve_addr(*id, &from.any, &to.any, kResolveMilliseconds), "rdma_resolve_addr");
      })
      .and_then([&] { return await({RDMA_CM_EVENT_ADDR_RESOLVED}); })
      .and_then(
          [&](Event) { return checked(rdma_resolve_route(*id, kResolveMilliseconds), "rdma_resolve_route"); })
      .and_then([&] { return await({RDMA_CM_EVENT_ROUTE_RESOLVED}); })
      .and_then([&](Event) { return advance(request, index, **id, {IBV_QPS_INIT}); })
      .and_then([&] { return checked(rdma_connect(*id, &parameters), "rdma_connect"); })
      .and_then([&] { return await({RDMA_CM_EVENT_CONNECT_RESPONSE, RDMA_CM_EVENT_ESTABLISHED}); })
      .and_then([&](Event event) -> Attempt<void> {
        // On iWARP the kernel moves the QP on by itself.
        if (event.type == RDMA_CM_EVENT_ESTABLISHED) return {};
        return advance(request, index, **id, {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}).and_then([&] {
          return checked(rdma_establish(*id), "rdma_establish");
        });
      });
}

Attempt<void> ConnectionManager::answer(const Request& request, size_t index) {
  return await({RDMA_CM_EVENT_CONNECT_REQUEST}).and_then([&](Event event) {
    auto parameters = connection_parameters(request, index);
    return advance(request, index, *event.id, {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}).and_then([&] {
      return checked(rdma_accept(event.id, &parameters), "rdma_accept");
    });
  });
}

Attempt<void> ConnectionManager::connect(const Request& request) {
  if (!listens_ && !request.remote.rendezvous)
    return problem(Reason::address_mismatch, "the peer has no rdma_cm listener");
  deadline_ = Clock::now() + kConnectDeadline;
  // One at a time, so that the calls arrive in the order of the QPs.
  for (size_t i = 0; i < request.queues.size(); ++i) {
    if (auto connected = listens_ ? answer(request, i) : call(request, i); !connected) return connected;
  }
  return {};
}

}  // namespace fabricprobe
