#include "probe/verbs/transitions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fabricprobe {
namespace {

// Not from the LID: some RoCE NICs report one.
bool needs_grh(const PortAddress& local, const PortAddress& remote) {
  return local.link_layer == LinkLayer::ethernet || local.grh_required || remote.grh_required;
}

ibv_rate static_rate(const std::optional<Rate>& pace) {
  constexpr std::array<ibv_rate, kPaces.size()> kCodes{IBV_RATE_2_5_GBPS, IBV_RATE_5_GBPS,
                                                       IBV_RATE_10_GBPS,  IBV_RATE_25_GBPS,
                                                       IBV_RATE_50_GBPS,  IBV_RATE_100_GBPS};
  const auto* found = std::ranges::find(kPaces, pace);
  return found == kPaces.end() ? IBV_RATE_MAX : kCodes[found - kPaces.begin()];
}

}  // namespace

ibv_ah_attr address_vector(const Route& route) {
  ibv_ah_attr vector{};
  vector.port_num = route.port_number;
  vector.sl = route.path.service_level;
  vector.static_rate = static_rate(route.path.pace);
  if (route.local.link_layer == LinkLayer::infiniband) vector.dlid = route.remote.lid;
  if (needs_grh(route.local, route.remote)) {
    vector.is_global = 1;
    std::ranges::copy(route.remote.gid.address, std::begin(vector.grh.dgid.raw));
    vector.grh.sgid_index = route.local.gid.index;
    vector.grh.flow_label = route.flow_label;
    vector.grh.traffic_class = route.path.traffic_class;
    vector.grh.hop_limit = 255;  // routed RoCE fabrics use it as the TTL
  }
  return vector;
}

// As many as both allow. mlx5 keeps only a power of two.
uint8_t read_depth(const PortAddress& initiator, const PortAddress& responder) {
  return std::bit_floor(
      static_cast<unsigned>(std::clamp(std::min(initiator.reads_initiated, responder.reads_served), 1, 128)));
}

// The wait is 4.096 us times two to this power; 0 would mean for ever.
uint8_t ack_timeout_code(Duration at_least) {
  return static_cast<uint8_t>(std::clamp(std::ceil(std::log2(to_seconds(at_least) / 4.096e-6)), 1.0, 31.0));
}

Transition to_init(int port_number, uint16_t pkey_index, unsigned remote_access) {
  Transition step;
  auto& [attributes, mask] = step;
  attributes.qp_state = IBV_QPS_INIT, mask |= IBV_QP_STATE;
  attributes.port_num = port_number, mask |= IBV_QP_PORT;
  attributes.pkey_index = pkey_index, mask |= IBV_QP_PKEY_INDEX;
  attributes.qp_access_flags = remote_access, mask |= IBV_QP_ACCESS_FLAGS;
  return step;
}

std::array<Transition, 3> datagram_transitions(int port_number, uint16_t pkey_index,
                                               const QueuePairAddress& local) {
  auto init = to_init(port_number, pkey_index, 0);
  init.attributes.qkey = queue_key(local);
  init.mask = (init.mask & ~IBV_QP_ACCESS_FLAGS) | IBV_QP_QKEY;
  return {init, Transition{{.qp_state = IBV_QPS_RTR}, IBV_QP_STATE},
          Transition{{.qp_state = IBV_QPS_RTS, .sq_psn = local.first_psn}, IBV_QP_STATE | IBV_QP_SQ_PSN}};
}

Transition to_ready_to_receive(const Route& route, const QueuePairAddress& remote) {
  const auto mtu = static_cast<unsigned>(std::clamp(std::min(route.local.mtu, route.remote.mtu), 256, 4096));
  Transition step;
  auto& [attributes, mask] = step;
  attributes.qp_state = IBV_QPS_RTR, mask |= IBV_QP_STATE;
  attributes.ah_attr = address_vector(route), mask |= IBV_QP_AV;
  attributes.path_mtu = static_cast<ibv_mtu>(std::bit_width(mtu) - 8), mask |= IBV_QP_PATH_MTU;
  attributes.dest_qp_num = remote.number, mask |= IBV_QP_DEST_QPN;
  attributes.rq_psn = remote.first_psn, mask |= IBV_QP_RQ_PSN;
  attributes.max_dest_rd_atomic = read_depth(route.remote, route.local);
  mask |= IBV_QP_MAX_DEST_RD_ATOMIC;
  attributes.min_rnr_timer = kRnrTimerCode, mask |= IBV_QP_MIN_RNR_TIMER;
  return step;
}

Transition to_ready_to_send(const Route& route, const QueuePairAddress& local, Duration ack_timeout) {
  Transition step;
  auto& [attributes, mask] = step;
  attributes.qp_state = IBV_QPS_RTS, mask |= IBV_QP_STATE;
  attributes.sq_psn = local.first_psn, mask |= IBV_QP_SQ_PSN;
  attributes.timeout = ack_timeout_code(ack_timeout), mask |= IBV_QP_TIMEOUT;
  // The most that there is: the software deadline ends a probe, not the retry count.
  attributes.retry_cnt = 7, mask |= IBV_QP_RETRY_CNT;
  attributes.rnr_retry = 7, mask |= IBV_QP_RNR_RETRY;
  attributes.max_rd_atomic = read_depth(route.local, route.remote);
  mask |= IBV_QP_MAX_QP_RD_ATOMIC;
  return step;
}

}  // namespace fabricprobe
