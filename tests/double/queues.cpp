// The verbs calls on queue pairs, completion queues and their channels.

#include <infiniband/verbs.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <list>

#include "context.hpp"
#include "transfer.hpp"

namespace verbs_double {
namespace {

// A sender cannot wake another process, so a program that waits for receives is woken this often.
constexpr Seconds kLookAtReceives = 500e-6;
constexpr ibv_ece kMlx5Ece{.vendor_id = 0x15b3, .options = 0x30000002};

struct CompletionQueue;

// A timer, set to when the next completion falls due. It serves one queue.
struct CompletionChannel : ibv_comp_channel {
  CompletionQueue* queue = nullptr;
};

struct QueuePair : ibv_qp {
  QueuePairRecord* record = nullptr;
  uint32_t send_room = 0;
  ibv_qp_attr connection{};  // as given with the step to RTR
  ibv_ece ece = kMlx5Ece;
  SendQueue sends;
  Transfer* transfer = nullptr;  // from the first post
  std::vector<Receive> receives;
  uint64_t receives_polled = 0;

  bool awaits_receives() const { return receives_polled < record->receives_posted; }
};

struct CompletionQueue : ibv_cq {
  // Also guards the QPs that send through this queue.
  std::mutex guard;
  std::deque<Completion> completions;
  std::list<Transfer> transfers;
  std::vector<QueuePair*> receivers;
  bool armed = false;
  Seconds timer = kUnlimited;

  static CompletionQueue& of(ibv_cq* queue) { return *static_cast<CompletionQueue*>(queue); }

  Transfer& transfer_of(QueuePair& pair) {
    if (pair.transfer != nullptr) return *pair.transfer;
    const auto known = std::ranges::find_if(transfers, [&](auto& t) { return t.leads_to(pair.connection); });
    pair.transfer = known != transfers.end()
                        ? &*known
                        : &transfers.emplace_back(Context::of(context).port(), pair.connection, completions);
    pair.transfer->join(pair.sends);
    return *pair.transfer;
  }

  // It is only ever set to an earlier time, so that a timer that has fired stays readable.
  void set_timer() {
    if (!armed || channel == nullptr) return;
    Seconds due = completions.empty() ? kUnlimited : completions.front().due;
    for (const auto& transfer : transfers) due = std::min(due, transfer.next_due());
    if (std::ranges::any_of(receivers, &QueuePair::awaits_receives))
      due = std::min(due, now() + kLookAtReceives);
    if (due >= timer) return;
    timer = due;
    const auto nanoseconds = static_cast<int64_t>(std::ceil(due * 1e9));
    const itimerspec setting{.it_value = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000}};
    ::timerfd_settime(channel->fd, TFD_TIMER_ABSTIME, &setting, nullptr);
  }
};

int post_send(ibv_qp* handle, ibv_send_wr* requests, ibv_send_wr** refused) {
  *refused = requests;
  if (Context::of(handle->context).refuses("ibv_post_send")) return EIO;
  auto& pair = *static_cast<QueuePair*>(handle);
  auto& queue = CompletionQueue::of(pair.send_cq);
  const std::scoped_lock lock(queue.guard);
  if (pair.state != IBV_QPS_RTS && pair.state != IBV_QPS_ERR) return EINVAL;
  for (const auto* request = requests; request != nullptr; request = request->next) {
    const auto opcode = request->opcode;
    const bool known = opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_READ || opcode == IBV_WR_SEND;
    if (!known || request->num_sge > 1) return EINVAL;
  }
  *refused = queue.transfer_of(pair).post(pair.sends, requests, pair.send_room);
  queue.set_timer();
  return *refused == nullptr ? 0 : ENOMEM;
}

int post_receive(ibv_qp* handle, ibv_recv_wr* requests, ibv_recv_wr** refused) {
  *refused = requests;
  if (Context::of(handle->context).refuses("ibv_post_recv")) return EIO;
  auto& pair = *static_cast<QueuePair*>(handle);
  auto& queue = CompletionQueue::of(pair.recv_cq);
  const std::scoped_lock lock(queue.guard);
  if (pair.state == IBV_QPS_RESET) return EINVAL;
  uint64_t posted = pair.record->receives_posted;
  for (; requests != nullptr && posted - pair.receives_polled < pair.receives.size();
       requests = requests->next) {
    const auto piece = requests->num_sge > 0 ? *requests->sg_list : ibv_sge{};
    pair.receives[posted++ % pair.receives.size()] = {requests->wr_id, piece.addr, piece.length};
  }
  pair.record->receives_posted = posted;
  *refused = requests;
  queue.set_timer();
  return requests == nullptr ? 0 : ENOMEM;
}

int poll_receives(QueuePair& pair, int room, ibv_wc* reports) {
  const uint64_t filled = pair.record->receives_filled;
  const uint64_t ended = pair.state == IBV_QPS_ERR ? pair.record->receives_posted.load() : filled;
  int count = 0;
  for (; count < room && pair.receives_polled < ended; ++pair.receives_polled) {
    reports[count++] = {.wr_id = pair.receives[pair.receives_polled % pair.receives.size()].id,
                        .status = pair.receives_polled < filled ? IBV_WC_SUCCESS : IBV_WC_WR_FLUSH_ERR,
                        .opcode = IBV_WC_RECV,
                        .byte_len = pair.record->last_length,
                        .qp_num = pair.qp_num};
  }
  return count;
}

int poll_queue(ibv_cq* handle, int room, ibv_wc* reports) {
  if (Context::of(handle->context).refuses("ibv_poll_cq")) return -EIO;
  auto& queue = CompletionQueue::of(handle);
  const std::scoped_lock lock(queue.guard);
  const auto time = now();
  for (auto& transfer : queue.transfers) transfer.advance(time);
  int count = 0;
  for (auto& due = queue.completions; count < room && !due.empty() && due.front().due <= time;
       due.pop_front())
    reports[count++] = due.front().report;
  for (auto* pair : queue.receivers) count += poll_receives(*pair, room - count, reports + count);
  queue.set_timer();
  return count;
}

int request_event(ibv_cq* handle, int /*solicited_only*/) {
  if (Context::of(handle->context).refuses("ibv_req_notify_cq")) return EIO;
  auto& queue = CompletionQueue::of(handle);
  const std::scoped_lock lock(queue.guard);
  const auto time = now();
  for (auto& transfer : queue.transfers) transfer.advance(time);
  // As on a NIC, a completion that is there already raises no event. The poll that takes it sets the timer.
  const bool ready = !queue.completions.empty() && queue.completions.front().due <= time;
  queue.armed = true;
  if (!ready) queue.set_timer();
  return 0;
}

// What ibv_modify_qp(3) requires of an RC queue pair, and what the link layer needs to find the peer.
bool is_complete(const ibv_qp& pair, const ibv_qp_attr& attributes, int mask) {
  const auto has = [&](ibv_qp_state from, int required) {
    return pair.state == from && mask == (required | IBV_QP_STATE);
  };
  const auto& address = attributes.ah_attr;
  switch (attributes.qp_state) {
    case IBV_QPS_INIT:
      return has(IBV_QPS_RESET, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    case IBV_QPS_RTR:
      return has(IBV_QPS_INIT, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) &&
             address.port_num == 1 &&
             (Context::of(pair.context).port().ethernet() ? address.is_global != 0 : address.dlid != 0);
    case IBV_QPS_RTS:
      return has(IBV_QPS_RTR, IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                  IBV_QP_TIMEOUT);
    default:
      return attributes.qp_state == IBV_QPS_ERR;
  }
}

double bytes_per_second(uint8_t static_rate) {
  // In the order of enum ibv_rate, which starts at 2.
  constexpr std::array<double, 23> kGigabits{2.5, 10, 30,  5,   20,  40, 60, 80,  120, 14,  56,  112,
                                             168, 25, 100, 200, 300, 28, 50, 400, 600, 800, 1200};
  const size_t index = static_rate - size_t{IBV_RATE_2_5_GBPS};
  return index < kGigabits.size() ? kGigabits[index] * 1e9 / 8 : kUnlimited;
}

void enter_state(QueuePair& pair, const ibv_qp_attr& attributes) {
  pair.state = attributes.qp_state;
  if (pair.state == IBV_QPS_INIT) {
    pair.record->access = attributes.qp_access_flags;
  } else if (pair.state == IBV_QPS_RTR) {
    pair.connection = attributes;
    pair.sends.peer_number = attributes.dest_qp_num;
    pair.sends.rate_limit = bytes_per_second(attributes.ah_attr.static_rate);
  } else if (pair.state == IBV_QPS_RTS) {
    if (attributes.timeout != 0)
      pair.sends.patience = std::ldexp(4.096e-6, attributes.timeout) * (attributes.retry_cnt + 1);
  } else {
    pair.record->number = 0;
    if (pair.transfer != nullptr) pair.transfer->halt(pair.sends);
    pair.sends.failed = true;
  }
}

bool supports_ece(ibv_qp* pair) { return Context::of(pair->context).port().wiring().lists("ece", "yes"); }

}  // namespace

ibv_context_ops queue_operations() {
  return {.poll_cq = poll_queue,
          .req_notify_cq = request_event,
          .post_send = post_send,
          .post_recv = post_receive};
}

}  // namespace verbs_double

using namespace verbs_double;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  if (Context::of(context).refuses("ibv_create_comp_channel")) return nullptr;
  const int timer = ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  return timer < 0 ? nullptr : new CompletionChannel{{context, timer}};
}
int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  Context::of(channel->context).hold("ibv_destroy_comp_channel");
  ::close(channel->fd);
  delete static_cast<CompletionChannel*>(channel);
  return 0;
}

ibv_cq* ibv_create_cq(ibv_context* context, int size, void* cookie, ibv_comp_channel* channel, int) {
  if (Context::of(context).refuses("ibv_create_cq")) return nullptr;
  auto* queue =
      new CompletionQueue{{.context = context, .channel = channel, .cq_context = cookie, .cqe = size}};
  if (channel != nullptr) static_cast<CompletionChannel*>(channel)->queue = queue;
  return queue;
}
int ibv_destroy_cq(ibv_cq* queue) {
  Context::of(queue->context).hold("ibv_destroy_cq");
  delete &CompletionQueue::of(queue);
  return 0;
}
int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** handle, void** cookie) {
  uint64_t expirations = 0;
  if (::read(channel->fd, &expirations, sizeof expirations) < 0) return -1;
  auto& queue = *static_cast<CompletionChannel*>(channel)->queue;
  const std::scoped_lock lock(queue.guard);
  queue.armed = false;
  queue.timer = kUnlimited;
  *handle = &queue;
  *cookie = queue.cq_context;
  return 0;
}
void ibv_ack_cq_events(ibv_cq*, unsigned) {}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  auto& context = Context::of(domain->context);
  if (context.refuses("ibv_create_qp")) return nullptr;
  const auto node = wanted->qp_type == IBV_QPT_RC ? map_record(own_node()) : nullptr;
  auto* record = node ? node->new_queue_pair(own_node()) : nullptr;
  if (record == nullptr) {
    errno = node ? ENOMEM : EOPNOTSUPP;
    return nullptr;
  }
  auto* pair = new QueuePair{{.context = &context,
                              .qp_context = wanted->qp_context,
                              .pd = domain,
                              .send_cq = wanted->send_cq,
                              .recv_cq = wanted->recv_cq,
                              .qp_num = record->number,
                              .qp_type = IBV_QPT_RC}};
  pair->record = record;
  pair->send_room = wanted->cap.max_send_wr;
  pair->sends.number = pair->qp_num;
  pair->sends.signals_all = wanted->sq_sig_all != 0;
  pair->receives.resize(wanted->cap.max_recv_wr);

  record->process = ::getpid();
  record->device = {};
  context.port().device().copy(record->device.data(), record->device.size() - 1);
  record->ring = reinterpret_cast<uint64_t>(pair->receives.data());
  record->ring_size = pair->receives.size();

  auto& queue = CompletionQueue::of(pair->recv_cq);
  const std::scoped_lock lock(queue.guard);
  queue.receivers.push_back(pair);
  return pair;
}
int ibv_modify_qp(ibv_qp* pair, ibv_qp_attr* attributes, int mask) {
  if (Context::of(pair->context).refuses("ibv_modify_qp")) return EIO;
  auto& queue = CompletionQueue::of(pair->send_cq);
  const std::scoped_lock lock(queue.guard);
  if (!is_complete(*pair, *attributes, mask)) return EINVAL;
  enter_state(*static_cast<QueuePair*>(pair), *attributes);
  queue.set_timer();
  return 0;
}
int ibv_destroy_qp(ibv_qp* handle) {
  Context::of(handle->context).hold("ibv_destroy_qp");
  const std::unique_ptr<QueuePair> pair(static_cast<QueuePair*>(handle));
  pair->record->number = 0;
  if (pair->transfer != nullptr) {
    const std::scoped_lock lock(CompletionQueue::of(pair->send_cq).guard);
    pair->transfer->leave(pair->sends);
  }
  auto& queue = CompletionQueue::of(pair->recv_cq);
  const std::scoped_lock lock(queue.guard);
  std::erase(queue.receivers, pair.get());
  pair->record->in_use = false;
  return 0;
}

int ibv_query_ece(ibv_qp* pair, ibv_ece* ece) {
  if (Context::of(pair->context).refuses("ibv_query_ece")) return EIO;
  if (!supports_ece(pair)) return errno = EOPNOTSUPP;
  *ece = static_cast<QueuePair*>(pair)->ece;
  return 0;
}
int ibv_set_ece(ibv_qp* pair, ibv_ece* ece) {
  if (Context::of(pair->context).refuses("ibv_set_ece")) return EIO;
  if (!supports_ece(pair)) return errno = EOPNOTSUPP;
  const bool in_time = pair->state == IBV_QPS_RESET || pair->state == IBV_QPS_INIT;
  if (!in_time || ece->vendor_id != kMlx5Ece.vendor_id) return errno = EINVAL;
  ece->options = static_cast<QueuePair*>(pair)->ece.options = ece->options & kMlx5Ece.options;
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
