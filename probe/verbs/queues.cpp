#include "probe/verbs/queues.hpp"

#include <fcntl.h>

#include "probe/base/descriptor.hpp"
#include "probe/base/random.hpp"
#include "probe/base/text.hpp"
#include "probe/verbs/errors.hpp"
#include "probe/verbs/transitions.hpp"

namespace fabricprobe {
namespace {

int modify(ibv_qp& pair, Transition step) { return ibv_modify_qp(&pair, &step.attributes, step.mask); }

template <typename Request>
Request* chain(std::span<Request> requests) {
  for (auto& request : requests) request.next = &request + 1;
  requests.back().next = nullptr;
  return requests.data();
}

}  // namespace

Attempt<std::unique_ptr<Queues>> Queues::create(std::shared_ptr<Device> device, const QueueSizes& sizes) {
  auto queues = std::make_unique<Queues>();
  auto& context = device->context();
  const auto& port = device->port();
  queues->device_ = std::move(device);

  auto channel = created(ibv_create_comp_channel(&context), "ibv_create_comp_channel", port);
  if (!channel) return pass_on(channel);
  queues->channel_ = std::move(*channel);
  ::fcntl(queues->channel_->fd, F_SETFL, O_NONBLOCK);

  auto completion_queue = created(
      ibv_create_cq(&context, static_cast<int>(sizes.completions), nullptr, queues->channel_.get(), 0),
      "ibv_create_cq", port);
  if (!completion_queue) return pass_on(completion_queue);
  queues->completion_queue_ = std::move(*completion_queue);

  while (queues->size() < sizes.queue_pairs) {
    if (auto added = queues->add_queue_pair(sizes); !added) return pass_on(added);
  }
  return queues;
}

Attempt<void> Queues::add_queue_pair(const QueueSizes& sizes) {
  ibv_qp_init_attr wanted{
      .send_cq = completion_queue_.get(),
      .recv_cq = completion_queue_.get(),
      .cap = {.max_send_wr = sizes.sends,
              .max_recv_wr = sizes.receives,
              .max_send_sge = 1,
              .max_recv_sge = 1},
      .qp_type = sizes.type,
  };
  auto pair = created(ibv_create_qp(&device_->domain(), &wanted), "ibv_create_qp", device_->port());
  if (!pair) return pass_on(pair);
  // QP numbers are reused, so a fresh PSN keeps an earlier probe's stragglers out.
  const auto psn = static_cast<uint32_t>(mix(Clock::now().time_since_epoch().count()) & 0xffffff);
  addresses_.push_back({.number = (*pair)->qp_num, .first_psn = psn});
  pairs_.push_back(std::move(*pair));
  return {};
}

Attempt<void> Queues::initialise(const Path& path, unsigned remote_access) {
  const auto& port = device_->port();
  const auto pkey_index = device_->pkey_index(path.pkey);
  if (!pkey_index) return pass_on(pkey_index);
  for (auto& pair : pairs_) {
    const int status = modify(*pair, to_init(port.number, *pkey_index, remote_access));
    if (status != 0) return zero_or_errno(status, "ibv_modify_qp to INIT", port);
  }
  return {};
}

Attempt<void> Queues::connect(const PortAddress& local, const EndpointAddress& remote, const Path& path,
                              Duration ack_timeout) {
  const auto& port = device_->port();
  for (size_t i = 0; i < pairs_.size(); ++i) {
    const Route route{port.number, local, remote.port, path, path.flow_labels[i]};
    // A NIC that refuses the peer's options goes on without any.
    if (path.ece && remote.ece) {
      ibv_ece offered{.vendor_id = remote.ece->vendor, .options = remote.ece->options};
      ibv_set_ece(pairs_[i].get(), &offered);
    }
    int status = modify(*pairs_[i], to_ready_to_receive(route, remote.queue_pairs[i]));
    // On RoCE this step resolves the peer's MAC address, so it is the first to meet a dead link.
    if (status == ETIMEDOUT || status == EHOSTUNREACH) {
      return problem(Reason::unreachable, "{} got no answer from {} to ARP or neighbour discovery",
                     to_string(port), to_string(remote.port.gid.address));
    }
    if (status == ENETUNREACH) {
      return problem(Reason::address_mismatch, "{} has no route to {}", to_string(port),
                     to_string(remote.port.gid.address));
    }
    if (status != 0) return zero_or_errno(status, "ibv_modify_qp to RTR", port);
    status = modify(*pairs_[i], to_ready_to_send(route, addresses_[i], ack_timeout));
    if (status != 0) return zero_or_errno(status, "ibv_modify_qp to RTS", port);
  }
  return {};
}

Attempt<void> Queues::start_datagrams(const Path& path) {
  const auto pkey_index = device_->pkey_index(path.pkey);
  if (!pkey_index) return pass_on(pkey_index);
  for (const auto& step : datagram_transitions(device_->port().number, *pkey_index, addresses_.front())) {
    if (auto applied = apply(0, step); !applied) return applied;
  }
  return {};
}

Attempt<Handle<ibv_ah>> Queues::address_handle(const PortAddress& local, const PortAddress& remote,
                                               const Path& path) {
  auto vector = address_vector({device_->port().number, local, remote, path, path.flow_labels.front()});
  Handle<ibv_ah> handle(ibv_create_ah(&device_->domain(), &vector));
  // On RoCE it resolves the peer's MAC address.
  if (!handle) return problem(Reason::unreachable, "no way to {}", to_string(remote.gid.address));
  return handle;
}

std::optional<Ece> Queues::ece() const {
  ibv_ece own{};
  if (ibv_query_ece(pairs_.front().get(), &own) != 0) return std::nullopt;
  return Ece{own.vendor_id, own.options};
}

Attempt<void> Queues::apply(size_t queue_pair, const Transition& step) {
  return zero_or_errno(modify(*pairs_[queue_pair], step), "ibv_modify_qp", device_->port());
}

std::optional<uint32_t> Queues::next_expected_packet() const {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr created_with{};
  if (ibv_query_qp(pairs_.front().get(), &attributes, IBV_QP_RQ_PSN, &created_with) != 0) return std::nullopt;
  return attributes.rq_psn;
}

void Queues::halt() {
  for (auto& pair : pairs_) modify(*pair, {.attributes = {.qp_state = IBV_QPS_ERR}, .mask = IBV_QP_STATE});
}

Attempt<void> Queues::post(size_t queue_pair, std::span<ibv_send_wr> requests) {
  ibv_send_wr* refused = nullptr;
  return zero_or_errno(ibv_post_send(pairs_[queue_pair].get(), chain(requests), &refused), "ibv_post_send",
                       device_->port());
}

Attempt<void> Queues::post(size_t queue_pair, std::span<ibv_recv_wr> requests) {
  ibv_recv_wr* refused = nullptr;
  return zero_or_errno(ibv_post_recv(pairs_[queue_pair].get(), chain(requests), &refused), "ibv_post_recv",
                       device_->port());
}

Attempt<std::span<const ibv_wc>> Queues::poll() {
  const int status =
      ibv_poll_cq(completion_queue_.get(), static_cast<int>(completions_.size()), completions_.data());
  return count_or_negative(status, "ibv_poll_cq", device_->port()).transform([this](size_t count) {
    return std::span<const ibv_wc>(completions_.data(), count);
  });
}

Attempt<std::span<const ibv_wc>> Queues::wait(Time limit, bool solicited_only) {
  while (true) {
    // Arm, then poll: a completion from before the arming raises no event.
    if (!armed_) {
      const int status = ibv_req_notify_cq(completion_queue_.get(), solicited_only ? 1 : 0);
      if (auto armed = zero_or_errno(status, "ibv_req_notify_cq", device_->port()); !armed)
        return pass_on(armed);
      armed_ = true;
    }
    // The time comes first, so that a thread that was held up still looks once after the limit.
    const auto left = limit - Clock::now();
    auto completions = poll();
    if (!completions || !completions->empty() || left <= 0s) return completions;

    if (!becomes_readable(channel_->fd, left)) continue;
    ibv_cq* queue = nullptr;
    void* unused = nullptr;
    if (ibv_get_cq_event(channel_.get(), &queue, &unused) != 0) {
      return verb_failed("ibv_get_cq_event", device_->port(), errno);
    }
    ibv_ack_cq_events(queue, 1);
    armed_ = false;
  }
}

}  // namespace fabricprobe
