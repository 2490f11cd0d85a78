#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "probe/verbs/device.hpp"
#include "probe/verbs/transitions.hpp"

namespace fabricprobe {

struct QueueSizes {
  size_t queue_pairs = 1;
  uint32_t sends = 1;     // for each QP
  uint32_t receives = 1;  // for each QP
  uint32_t completions = 1;
  ibv_qp_type type = IBV_QPT_RC;
};

// The fresh queue pairs of one probe, with their completion queue. For one thread at a time.
class Queues {
 public:
  static Attempt<std::unique_ptr<Queues>> create(std::shared_ptr<Device> device, const QueueSizes& sizes);

  // After this, receives can be posted. `remote_access` is all that the peer may do to the buffer.
  Attempt<void> initialise(const Path& path, unsigned remote_access);
  Attempt<void> connect(const PortAddress& local, const EndpointAddress& remote, const Path& path,
                        Duration ack_timeout);
  // Instead of those two, for a datagram queue pair.
  Attempt<void> start_datagrams(const Path& path);
  Attempt<Handle<ibv_ah>> address_handle(const PortAddress& local, const PortAddress& remote,
                                         const Path& path);
  // Nothing if the NIC has none. After connect(), what both ends have.
  std::optional<Ece> ece() const;
  // For a connection manager, which chooses the attributes itself.
  Attempt<void> apply(size_t queue_pair, const Transition& step);
  // The sequence number that the first QP expects next, if the NIC tells.
  std::optional<uint32_t> next_expected_packet() const;
  // Stops all traffic at once.
  void halt();

  Attempt<void> post(size_t queue_pair, std::span<ibv_send_wr> requests);
  Attempt<void> post(size_t queue_pair, std::span<ibv_recv_wr> requests);

  // What has completed; valid until the next call.
  Attempt<std::span<const ibv_wc>> poll();
  // The same, asleep until there is something or until `limit`. With `solicited_only`, a receive wakes
  // the thread only if its sender asked for that.
  Attempt<std::span<const ibv_wc>> wait(Time limit, bool solicited_only = false);

  size_t size() const { return pairs_.size(); }
  const std::vector<QueuePairAddress>& addresses() const { return addresses_; }

 private:
  Attempt<void> add_queue_pair(const QueueSizes& sizes);

  // Torn down from the bottom up.
  std::shared_ptr<Device> device_;
  Handle<ibv_comp_channel> channel_;
  Handle<ibv_cq> completion_queue_;
  std::vector<Handle<ibv_qp>> pairs_;

  std::vector<QueuePairAddress> addresses_;
  std::array<ibv_wc, 64> completions_{};
  bool armed_ = false;
};

}  // namespace fabricprobe
