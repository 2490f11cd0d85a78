#pragma once

#include <rdma/rdma_cma.h>

#include "probe/verbs/queues.hpp"

namespace fabricprobe {

// Connects one probe's queue pairs through rdma_cm, which is the only way on iWARP. The QPs stay those of
// the port's own context, so that everything after the connection is the same as without it.
class ConnectionManager {
 public:
  struct Request {
    Queues& queues;
    const PortAddress& local;
    const EndpointAddress& remote;
    const Path& path;
    unsigned remote_access;
    Duration ack_timeout;
  };

  static Attempt<std::unique_ptr<ConnectionManager>> open(const PortId& port,
                                                          const std::optional<Address>& ip, bool listens);

  const Rendezvous& rendezvous() const { return rendezvous_; }
  // Calls the peer or waits for its call, and takes the QPs from RESET to RTS.
  Attempt<void> connect(const Request& request);

 private:
  struct Deleter {
    void operator()(rdma_event_channel* channel) const { rdma_destroy_event_channel(channel); }
    void operator()(rdma_cm_id* id) const { rdma_destroy_id(id); }
  };
  struct Event {
    rdma_cm_event_type type{};
    rdma_cm_id* id = nullptr;
    uint64_t token = 0;
  };

  Attempt<rdma_cm_id*> new_id();
  Attempt<void> listen();
  Attempt<void> call(const Request& request, size_t index);
  Attempt<void> answer(const Request& request, size_t index);
  Attempt<void> advance(const Request& request, size_t index, rdma_cm_id& id,
                        std::initializer_list<ibv_qp_state> states);
  Attempt<Event> await(std::initializer_list<rdma_cm_event_type> wanted);
  Attempt<void> checked(int status, std::string_view call) const;

  PortId port_;
  Rendezvous rendezvous_;
  bool listens_ = false;
  Time deadline_;
  // Torn down from the bottom up.
  std::unique_ptr<rdma_event_channel, Deleter> channel_;
  std::vector<std::unique_ptr<rdma_cm_id, Deleter>> ids_;
};

}  // namespace fabricprobe
