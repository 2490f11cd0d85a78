#pragma once

#include <infiniband/verbs.h>

#include "probe/base/units.hpp"
#include "probe/verbs/address.hpp"

namespace fabricprobe {

// The arguments of ibv_modify_qp that take an RC queue pair from RESET to RTS. No verbs call is made here.
struct Transition {
  ibv_qp_attr attributes{};
  int mask = 0;
};

struct Route {
  int port_number = 1;
  const PortAddress& local;
  const PortAddress& remote;
  const Path& path;
  uint32_t flow_label = 0;
};

Transition to_init(int port_number, uint16_t pkey_index, unsigned remote_access);
Transition to_ready_to_receive(const Route& route, const QueuePairAddress& remote);
Transition to_ready_to_send(const Route& route, const QueuePairAddress& local, Duration ack_timeout);

// The same three steps for a datagram queue pair.
std::array<Transition, 3> datagram_transitions(int port_number, uint16_t pkey_index,
                                               const QueuePairAddress& local);
// Only a sender that knows it reaches a datagram queue pair.
constexpr uint32_t queue_key(const QueuePairAddress& receiver) { return receiver.first_psn & 0xffffff; }
ibv_ah_attr address_vector(const Route& route);

// 0.64 ms; 0 would mean 655 ms.
constexpr uint8_t kRnrTimerCode = 12;
// The RDMA READs that one QP may have outstanding.
uint8_t read_depth(const PortAddress& initiator, const PortAddress& responder);
uint8_t ack_timeout_code(Duration at_least);

constexpr int mtu_bytes(ibv_mtu mtu) { return 128 << mtu; }

}  // namespace fabricprobe
