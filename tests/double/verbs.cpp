// Stands in for libibverbs, through LD_PRELOAD: eight InfiniBand ports that complete WRITEs and READs at
// 400 Gb/s. It has no thread, so all the CPU time that a process spends is the exporter's, but for one copy
// of each distinct message.
//
//   DOUBLE_SLOW  a device that sends at half its rate
//   DOUBLE_LOG   a file that gets a line for each timed transfer: how often its send queue ran dry

#include <infiniband/verbs.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <span>
#include <string_view>
#include <utility>

#undef ibv_query_port

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr size_t kPorts = 8;
constexpr double kPayloadBytesPerSecond = 50e9 * 4096 / (4096 + 26);
constexpr auto kRoundTrip = 3us;
constexpr uint32_t kLargestLightMessage = 32 * 1024;

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

// The channel is a timer, set to when the next completion falls due.
struct Channel : ibv_comp_channel {
  ibv_cq* queue = nullptr;
};

struct CompletionQueue : ibv_cq {
  struct Pending {
    Clock::time_point due;
    ibv_wc completion;
  };
  std::deque<Pending> pending;
  bool wants_event = false;

  void set_timer() {
    if (!wants_event || pending.empty()) return;
    wants_event = false;
    const auto due = pending.front().due.time_since_epoch();
    const itimerspec timer{.it_value = {due / 1s, (due % 1s).count()}};
    ::timerfd_settime(channel->fd, TFD_TIMER_ABSTIME, &timer, nullptr);
  }
};

struct QueuePair : ibv_qp {
  double bytes_per_second = kPayloadBytesPerSecond;
  Clock::time_point busy_until;
  int bursts = 0;  // of large messages, each onto an empty queue
  std::pair<uint64_t, uint32_t> last_copy;

  // A remote key is the process id of the memory's owner.
  bool copy(const ibv_send_wr& request) {
    const auto& piece = *request.sg_list;
    const auto& remote = request.wr.rdma;
    if (std::exchange(last_copy, {remote.remote_addr, piece.length}) == last_copy) return true;
    // NOLINTBEGIN(performance-no-int-to-ptr)
    const iovec here{reinterpret_cast<void*>(piece.addr), piece.length};
    const iovec there{reinterpret_cast<void*>(remote.remote_addr), piece.length};
    // NOLINTEND(performance-no-int-to-ptr)
    const auto move = request.opcode == IBV_WR_RDMA_WRITE ? ::process_vm_writev : ::process_vm_readv;
    return move(static_cast<pid_t>(remote.rkey), &here, 1, &there, 1, 0) == piece.length;
  }
};

int post_send(ibv_qp* handle, ibv_send_wr* requests, ibv_send_wr** /*refused*/) {
  auto& pair = *static_cast<QueuePair*>(handle);
  auto& queue = *static_cast<CompletionQueue*>(pair.send_cq);
  if (pair.state != IBV_QPS_RTS || requests->opcode == IBV_WR_SEND) return EINVAL;
  if (const auto now = Clock::now(); pair.busy_until < now) {
    pair.busy_until = now;
    pair.bursts += requests->sg_list->length > kLargestLightMessage;
  }
  for (const auto* request = requests; request != nullptr; request = request->next) {
    const bool arrived = pair.copy(*request);
    pair.busy_until += std::chrono::nanoseconds(
        static_cast<int64_t>(1e9 * request->sg_list->length / pair.bytes_per_second + 1));
    if (arrived && (request->send_flags & IBV_SEND_SIGNALED) == 0) continue;
    queue.pending.push_back(
        {pair.busy_until + kRoundTrip,
         {.wr_id = request->wr_id, .status = arrived ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR}});
  }
  queue.set_timer();
  return 0;
}

int post_receive(ibv_qp*, ibv_recv_wr*, ibv_recv_wr**) { return EOPNOTSUPP; }

int poll_queue(ibv_cq* handle, int room, ibv_wc* completions) {
  auto& pending = static_cast<CompletionQueue*>(handle)->pending;
  int count = 0;
  for (const auto now = Clock::now(); count < room && !pending.empty() && pending.front().due <= now;) {
    completions[count++] = pending.front().completion;
    pending.pop_front();
  }
  return count;
}

int request_event(ibv_cq* handle, int /*solicited_only*/) {
  auto& queue = *static_cast<CompletionQueue*>(handle);
  queue.wants_event = true;
  queue.set_timer();
  return 0;
}

// What ibv_modify_qp(3) requires of an RC queue pair, and what InfiniBand needs to find the peer.
bool is_complete(const ibv_qp& pair, const ibv_qp_attr& attributes, int mask) {
  const auto has = [&](ibv_qp_state from, int required) {
    return pair.state == from && mask == (required | IBV_QP_STATE);
  };
  switch (attributes.qp_state) {
    case IBV_QPS_INIT:
      return has(IBV_QPS_RESET, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    case IBV_QPS_RTR:
      return has(IBV_QPS_INIT, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) &&
             attributes.ah_attr.dlid != 0 && attributes.ah_attr.port_num == 1;
    case IBV_QPS_RTS:
      return has(IBV_QPS_RTR, IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                  IBV_QP_TIMEOUT);
    default:
      return attributes.qp_state == IBV_QPS_ERR;
  }
}

template <typename T>
int release(T* object) {
  delete object;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ibv_device** ibv_get_device_list(int* count) {
  static std::array<ibv_device, kPorts> devices{};
  static auto list = [] {
    ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    std::array<ibv_device*, kPorts + 1> made{};
    for (size_t i = 0; i < kPorts; ++i) {
      made[i] = &devices[i];
      std::snprintf(devices[i].name, sizeof devices[i].name, "mlx5_%zu", i);
    }
    return made;
  }();
  *count = kPorts;
  return list.data();
}
void ibv_free_device_list(ibv_device**) {}
const char* ibv_get_device_name(ibv_device* device) { return device->name; }

ibv_context* ibv_open_device(ibv_device* device) {
  return new ibv_context{.device = device,
                         .ops = {.poll_cq = poll_queue,
                                 .req_notify_cq = request_event,
                                 .post_send = post_send,
                                 .post_recv = post_receive},
                         .async_fd = ::eventfd(0, EFD_CLOEXEC)};
}
int ibv_close_device(ibv_context* context) {
  ::close(context->async_fd);
  return release(context);
}
int ibv_get_async_event(ibv_context*, ibv_async_event*) {
  errno = EAGAIN;
  return -1;
}

int ibv_query_device(ibv_context*, ibv_device_attr* limits) {
  *limits = {.max_qp_wr = 32768, .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16, .phys_port_cnt = 1};
  return 0;
}
int ibv_query_port(ibv_context*, uint8_t, _compat_ibv_port_attr* attributes) {
  *reinterpret_cast<ibv_port_attr*>(attributes) = {.state = IBV_PORT_ACTIVE,
                                                   .active_mtu = IBV_MTU_4096,
                                                   .gid_tbl_len = 8,
                                                   .lid = 1,
                                                   .link_layer = IBV_LINK_LAYER_INFINIBAND};
  return 0;
}
ssize_t _ibv_query_gid_table(ibv_context*, ibv_gid_entry* entries, size_t, uint32_t, size_t) {
  *entries = {.gid = {.raw = {0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}, .port_num = 1};
  return 1;
}
int ibv_get_pkey_index(ibv_context*, uint8_t, __be16 pkey) { return pkey == 0xffff ? 0 : -1; }

ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{context}; }
int ibv_dealloc_pd(ibv_pd* domain) { return release(domain); }
ibv_mr* ibv_reg_mr_iova2(ibv_pd*, void* address, size_t length, uint64_t, unsigned) {
  // Pinning makes the pages resident.
  std::ranges::fill(std::span(static_cast<char*>(address), length), 0);
  return new ibv_mr{.addr = address, .length = length, .rkey = static_cast<uint32_t>(::getpid())};
}
int ibv_dereg_mr(ibv_mr* region) { return release(region); }

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  return new Channel{{context, ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)}};
}
int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  ::close(channel->fd);
  return release(static_cast<Channel*>(channel));
}
ibv_cq* ibv_create_cq(ibv_context* context, int, void*, ibv_comp_channel* channel, int) {
  return static_cast<Channel*>(channel)->queue = new CompletionQueue{{context, channel}};
}
int ibv_destroy_cq(ibv_cq* queue) { return release(static_cast<CompletionQueue*>(queue)); }
int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** queue, void**) {
  *queue = static_cast<Channel*>(channel)->queue;
  uint64_t expirations = 0;
  return ::read(channel->fd, &expirations, sizeof expirations) > 0 ? 0 : -1;
}
void ibv_ack_cq_events(ibv_cq*, unsigned) {}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  auto* pair = new QueuePair{{.context = domain->context, .send_cq = wanted->send_cq, .qp_num = 1}};
  if (setting("DOUBLE_SLOW") == domain->context->device->name) pair->bytes_per_second /= 2;
  return pair;
}
int ibv_modify_qp(ibv_qp* pair, ibv_qp_attr* attributes, int mask) {
  if (!is_complete(*pair, *attributes, mask)) return EINVAL;
  pair->state = attributes->qp_state;
  return 0;
}
int ibv_destroy_qp(ibv_qp* handle) {
  auto* pair = static_cast<QueuePair*>(handle);
  // The warm-up and the timed part each begin on an empty queue.
  if (const auto log = setting("DOUBLE_LOG"); pair->bursts >= 2 && !log.empty())
    std::ofstream(std::string(log), std::ios::app) << pair->bursts - 2 << '\n';
  return release(pair);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
