#include "transfer.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

namespace verbs_double {
namespace {

constexpr Seconds kRoundTrip = 3e-6;
// Before a SEND is tried again that found no receive.
constexpr Seconds kReceiverNotReady = 200e-6;
// A rival may end sooner than it said, so a transfer that has one looks this often.
constexpr Seconds kLookAtRivals = 200e-6;
constexpr uint32_t kLargestLightMessage = 32 * 1024;

ibv_sge piece_of(const ibv_send_wr& request) { return request.num_sge > 0 ? *request.sg_list : ibv_sge{}; }

ibv_wc_opcode completion_opcode(ibv_wr_opcode opcode) {
  if (opcode == IBV_WR_SEND) return IBV_WC_SEND;
  return opcode == IBV_WR_RDMA_READ ? IBV_WC_RDMA_READ : IBV_WC_RDMA_WRITE;
}

}  // namespace

Transfer::~Transfer() {
  // The warm-up and the timed part each begin on empty queues.
  if (const auto log = environment("DOUBLE_LOG"); bursts_ >= 2 && !log.empty())
    std::ofstream(std::string(log), std::ios::app) << bursts_ - 2 << '\n';
}

bool Transfer::idle() const {
  return std::ranges::all_of(queues_, [](const SendQueue* queue) { return queue->batches.empty(); });
}

void Transfer::leave(SendQueue& queue) {
  advance(now());
  std::erase(queues_, &queue);
  advance(clock_);
}

void Transfer::halt(SendQueue& queue) {
  advance(now());
  flush(queue);
  advance(clock_);
}

ibv_send_wr* Transfer::post(SendQueue& queue, ibv_send_wr* requests, uint32_t room) {
  advance(now());
  route_.refresh(clock_);
  if (idle()) {
    busy_since_ = clock_;
    bursts_ += piece_of(*requests).length > kLargestLightMessage;
  }
  for (; requests != nullptr && queue.outstanding < room; requests = requests->next) add(queue, *requests);
  if (queue.failed) flush(queue);
  advance(clock_);
  return requests;
}

void Transfer::add(SendQueue& queue, const ibv_send_wr& request) {
  const auto piece = piece_of(request);
  auto& batches = queue.batches;
  const bool doomed = queue.failed || (!batches.empty() && batches.back().status != IBV_WC_SUCCESS);
  const auto status = doomed ? IBV_WC_WR_FLUSH_ERR : start(queue, request, piece);
  if (batches.empty() || batches.back().signalled || batches.back().opcode != request.opcode ||
      status != IBV_WC_SUCCESS) {
    batches.push_back({.opcode = request.opcode, .status = status});
  }
  auto& batch = batches.back();
  batch.id = request.wr_id;
  batch.signalled = queue.signals_all || (request.send_flags & IBV_SEND_SIGNALED) != 0;
  ++batch.requests;
  ++queue.outstanding;
  if (status != IBV_WC_SUCCESS) return;
  batch.bytes_left += piece.length;
  queue.bytes_left += piece.length;
  if (request.opcode != IBV_WR_SEND) return;
  ++batch.undelivered;
  queue.sends.push_back(piece);
}

// A WRITE or a READ copies its bytes at once. A SEND must wait, since its receive may not be posted yet.
ibv_wc_status Transfer::start(const SendQueue& queue, const ibv_send_wr& request, const ibv_sge& piece) {
  const auto direction = request.opcode == IBV_WR_RDMA_READ ? kReceive : kTransmit;
  const auto* peer = route_.peer(queue.peer_number);
  const auto fate = peer == nullptr ? IBV_WC_RETRY_EXC_ERR : route_.fate_of(direction, piece.length);
  if (fate != IBV_WC_SUCCESS || request.opcode == IBV_WR_SEND) return fate;

  const unsigned needed = direction == kReceive ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
  if ((peer->access & needed) == 0) return IBV_WC_REM_ACCESS_ERR;
  const bool arrived = copier_.copy(direction, peer->process, piece, request.wr.rdma.remote_addr,
                                    route_.path(direction).corrupts);
  return arrived ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR;
}

void Transfer::flush(SendQueue& queue) {
  queue.failed = true;
  while (!queue.batches.empty()) complete(queue, IBV_WC_WR_FLUSH_ERR);
  queue.sends.clear();
  queue.bytes_left = 0;
}

void Transfer::advance(Seconds time) {
  bool contested = false;
  for (const auto direction : {kTransmit, kReceive}) {
    if (!claimed_[direction]) continue;
    for (auto& bottleneck : route_.path(direction).bottlenecks) contested |= bottleneck.find_rivals(clock_);
  }

  Seconds next = set_rates();
  while (next <= time) {
    move_until(next);
    next = set_rates();
  }
  move_until(time);
  next_due_ = std::min(next + kRoundTrip, contested ? time + kLookAtRivals : kUnlimited);
  publish();
}

// Returns the time until which the rates hold.
Seconds Transfer::set_rates() {
  Seconds next = kUnlimited;
  ByDirection<int> moving{};
  for (auto* queue : queues_) {
    queue->rate = 0;
    if (queue->batches.empty()) continue;
    if (queue->held_until > clock_) {
      next = std::min(next, queue->held_until);
    } else {
      queue->rate = queue->rate_limit / route_.overhead();
      ++moving[queue->batches.front().direction()];
    }
  }
  ByDirection<double> part{};
  for (const auto direction : {kTransmit, kReceive}) {
    if (moving[direction] == 0) continue;
    const auto& path = route_.path(direction);
    // A route that leads nowhere has no capacity. Its batches have no bytes either, and must still end.
    part[direction] = std::clamp(path.share(clock_, next) / moving[direction], 1e-3, path.queue_pair_ceiling);
  }
  for (auto* queue : queues_) {
    if (queue->rate == 0) continue;
    const auto& batch = queue->batches.front();
    queue->rate = std::min(queue->rate, part[batch.direction()]);
    next = std::min(next, clock_ + batch.bytes_left / queue->rate);
  }
  return next;
}

void Transfer::move_until(Seconds time) {
  const Seconds from = std::exchange(clock_, time);
  for (auto* queue : queues_) {
    if (queue->rate == 0) continue;
    auto& batch = queue->batches.front();
    const bool ends = from + batch.bytes_left / queue->rate <= time;
    const double bytes = ends ? batch.bytes_left : std::min(batch.bytes_left, queue->rate * (time - from));
    batch.bytes_left -= bytes;
    queue->bytes_left -= bytes;
    uncounted_[batch.direction()] += bytes * route_.overhead();
    if (bytes > 0) last_moved_ = time;
    if (ends) finish_batch(*queue);
  }
}

void Transfer::finish_batch(SendQueue& queue) {
  auto& batch = queue.batches.front();
  if (batch.undelivered > 0 && batch.status == IBV_WC_SUCCESS) {
    auto* peer = route_.peer(queue.peer_number);
    batch.status = peer == nullptr ? IBV_WC_RETRY_EXC_ERR
                                   : copier_.deliver(*peer, queue.sends, batch.undelivered,
                                                     route_.path(kTransmit).corrupts);
    if (batch.undelivered > 0 && batch.status == IBV_WC_SUCCESS) {
      // From the present, because the receiver's count is that of the present.
      queue.held_until = now() + kReceiverNotReady;
      return;
    }
  }
  if (batch.status == IBV_WC_RETRY_EXC_ERR && !std::exchange(batch.retried, true)) {
    queue.held_until = clock_ + queue.patience;
    return;
  }
  const auto status = batch.status;
  const bool signalled = batch.signalled;
  complete(queue, status);
  if (signalled && idle()) copier_.forget();
  if (status != IBV_WC_SUCCESS) flush(queue);
  if (queue.batches.empty()) queue.bytes_left = 0;
}

void Transfer::complete(SendQueue& queue, ibv_wc_status status) {
  const auto& batch = queue.batches.front();
  if (batch.signalled || status != IBV_WC_SUCCESS) {
    completions_.push_back({clock_ + kRoundTrip,
                            {.wr_id = batch.id,
                             .status = status,
                             .opcode = completion_opcode(batch.opcode),
                             .qp_num = queue.number}});
  }
  queue.outstanding -= batch.requests;
  queue.batches.pop_front();
}

// Tells the byte counters what has moved, and other transfers how long this one will still take.
void Transfer::publish() {
  for (const auto direction : {kTransmit, kReceive}) {
    auto& path = route_.path(direction);
    if (const auto bytes = static_cast<uint64_t>(uncounted_[direction]); bytes > 0) {
      for (auto* count : path.counts) count->add(bytes);
      uncounted_[direction] -= static_cast<double>(bytes);
    }

    Seconds until = last_moved_;
    double demand = 0;
    for (const auto* queue : queues_) {
      if (queue->rate == 0 || queue->batches.empty() || queue->batches.front().direction() != direction)
        continue;
      if (!claimed_[direction] && queue->bytes_left <= kLargestLightMessage) continue;
      until = std::max(until, clock_ + queue->bytes_left / queue->rate);
      demand += std::min(queue->rate_limit / route_.overhead(), path.queue_pair_ceiling);
    }
    const bool was_claimed = std::exchange(claimed_[direction], demand > 0);
    if (demand == 0 && !was_claimed) continue;
    // Rivals that have yet to catch up with the past still need the demand of a transfer that has ended.
    if (demand > 0) demand_[direction] = std::min(demand, path.capacity());
    for (auto& bottleneck : path.bottlenecks) bottleneck.claim(busy_since_, until, demand_[direction]);
  }
}

}  // namespace verbs_double
