// The traffic that the QPs of one completion queue start towards one port.
//
// Nothing runs in the background. Whenever the program posts or polls, the transfer works out what the wire
// has carried since the last call, with all busy QPs taking equal parts of it.
#pragma once

#include <infiniband/verbs.h>

#include <deque>
#include <vector>

#include "memory.hpp"
#include "route.hpp"

namespace verbs_double {

struct Completion {
  Seconds due;
  ibv_wc report;
};

// Requests of one kind in a row, of which only the last can make a completion.
struct Batch {
  ibv_wr_opcode opcode;
  ibv_wc_status status;
  uint64_t id = 0;
  bool signalled = false;
  uint32_t requests = 0;
  uint32_t undelivered = 0;  // of its SENDs
  double bytes_left = 0;
  bool retried = false;

  Direction direction() const { return opcode == IBV_WR_RDMA_READ ? kReceive : kTransmit; }
};

struct SendQueue {
  uint32_t number = 0;
  uint32_t peer_number = 0;
  bool signals_all = false;
  double rate_limit = kUnlimited;
  Seconds patience = kUnlimited;  // how long it resends a message that gets no answer

  bool failed = false;
  uint32_t outstanding = 0;
  double bytes_left = 0;
  double rate = 0;  // 0 while it is empty or held
  Seconds held_until = 0;
  std::deque<Batch> batches;
  std::deque<ibv_sge> sends;
};

class Transfer {
 public:
  Transfer(const Port& local, const ibv_qp_attr& connection, std::deque<Completion>& completions)
      : route_(local, connection), completions_(completions) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  bool leads_to(const ibv_qp_attr& connection) const { return route_.leads_to(connection); }
  void join(SendQueue& queue) { queues_.push_back(&queue); }
  void leave(SendQueue& queue);

  // Returns the first request that the queue has no room for, or null.
  ibv_send_wr* post(SendQueue& queue, ibv_send_wr* requests, uint32_t room);
  // Ends all that the queue still holds, as the error state does.
  void halt(SendQueue& queue);
  void advance(Seconds time);
  // When it is next worth calling advance.
  Seconds next_due() const { return next_due_; }

 private:
  bool idle() const;
  void add(SendQueue& queue, const ibv_send_wr& request);
  ibv_wc_status start(const SendQueue& queue, const ibv_send_wr& request, const ibv_sge& piece);
  Seconds set_rates();
  void move_until(Seconds time);
  void finish_batch(SendQueue& queue);
  void complete(SendQueue& queue, ibv_wc_status status);
  void flush(SendQueue& queue);
  void publish();

  Route route_;
  Copier copier_;
  std::deque<Completion>& completions_;
  std::vector<SendQueue*> queues_;
  Seconds clock_ = 0;
  Seconds busy_since_ = 0;
  Seconds last_moved_ = 0;
  Seconds next_due_ = kUnlimited;
  ByDirection<double> uncounted_{};
  ByDirection<bool> claimed_{};  // light probes claim nothing, and meet no rivals
  ByDirection<double> demand_{};
  int bursts_ = 0;  // of large messages, each onto empty queues
};

}  // namespace verbs_double
