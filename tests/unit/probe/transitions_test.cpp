#include "probe/verbs/transitions.hpp"

#include <gtest/gtest.h>

namespace fabricprobe {
namespace {

PortAddress port_at(std::string_view gid, uint16_t lid) {
  return {.gid = {.address = parse_address(gid).value()},
          .lid = lid,
          .mtu = 4096,
          .reads_initiated = 16,
          .reads_served = 16};
}

class Transitions : public testing::Test {
 protected:
  void use_roce() {
    local.link_layer = remote.link_layer = LinkLayer::ethernet;
    local.gid = {3, parse_address("192.0.2.1").value(), GidType::roce_v2};
    remote.gid = {7, parse_address("192.0.2.2").value(), GidType::roce_v2};
  }
  Transition receive() const { return to_ready_to_receive({2, local, remote, path, 77}, {0x123, 0x456}); }
  Transition send(Duration ack_timeout = 60ms) const {
    return to_ready_to_send({2, local, remote, path, 77}, {0x789, 0xabc}, ack_timeout);
  }
  ibv_ah_attr vector() const { return receive().attributes.ah_attr; }

  PortAddress local = port_at("fe80::1", 11);
  PortAddress remote = port_at("fe80::2", 22);
  Path path;
};

// The masks are the table for IBV_QPT_RC in ibv_modify_qp(3). The kernel refuses one bit too few or too many.
TEST_F(Transitions, InitHasExactlyTheRequiredAttributes) {
  const auto [attributes, mask] = to_init(2, 5, IBV_ACCESS_REMOTE_READ);
  EXPECT_EQ(mask, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  EXPECT_EQ(attributes.qp_state, IBV_QPS_INIT);
  EXPECT_EQ(attributes.port_num, 2);
  EXPECT_EQ(attributes.pkey_index, 5);
  EXPECT_EQ(attributes.qp_access_flags, IBV_ACCESS_REMOTE_READ);
}

TEST_F(Transitions, ReadyToReceiveHasExactlyTheRequiredAttributes) {
  const auto [attributes, mask] = receive();
  EXPECT_EQ(mask, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  EXPECT_EQ(attributes.qp_state, IBV_QPS_RTR);
  EXPECT_EQ(attributes.dest_qp_num, 0x123);
  EXPECT_EQ(attributes.rq_psn, 0x456);
  EXPECT_EQ(attributes.ah_attr.port_num, 2);
  EXPECT_NE(attributes.min_rnr_timer, 0) << "0 is the longest wait, not the shortest";
}

TEST_F(Transitions, ReadyToSendHasExactlyTheRequiredAttributes) {
  const auto [attributes, mask] = send();
  EXPECT_EQ(mask, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
                      IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT);
  EXPECT_EQ(attributes.qp_state, IBV_QPS_RTS);
  EXPECT_EQ(attributes.sq_psn, 0xabc);
  EXPECT_LE(attributes.retry_cnt, 7);
  EXPECT_LE(attributes.rnr_retry, 7);
}

TEST_F(Transitions, InfinibandInOneSubnetGoesByLidAlone) {
  EXPECT_EQ(vector().dlid, 22);
  EXPECT_FALSE(vector().is_global);
}

TEST_F(Transitions, GrhThatEitherPortRequiresIsUsedBesideTheLid) {
  for (auto* port : {&local, &remote}) {
    port->grh_required = true;
    EXPECT_TRUE(vector().is_global);
    EXPECT_EQ(vector().dlid, 22);
    port->grh_required = false;
  }
}

TEST_F(Transitions, EthernetGetsAGrhEvenIfTheNicReportsALid) {
  use_roce();
  const auto address = vector();
  EXPECT_TRUE(address.is_global);
  EXPECT_EQ(address.dlid, 0);
  EXPECT_EQ(address.grh.sgid_index, 3) << "this end's index, not the peer's";
  EXPECT_TRUE(std::ranges::equal(address.grh.dgid.raw, remote.gid.address));
  EXPECT_EQ(address.grh.flow_label, 77);
  EXPECT_GE(address.grh.hop_limit, 64);
}

TEST_F(Transitions, TrafficClassAndServiceLevelApplyAtBothEnds) {
  path = {.traffic_class = 106, .service_level = 3};
  EXPECT_EQ(vector().sl, 3);
  use_roce();
  for (int end = 0; end < 2; ++end, std::swap(local, remote)) {
    EXPECT_EQ(vector().sl, 3);
    EXPECT_EQ(vector().grh.traffic_class, 106);
  }
}

TEST_F(Transitions, PathMtuIsTheLowerOfTheTwo) {
  for (const auto& [bytes, code] : {std::pair(256, IBV_MTU_256),
                                    {512, IBV_MTU_512},
                                    {1024, IBV_MTU_1024},
                                    {2048, IBV_MTU_2048},
                                    {4096, IBV_MTU_4096}}) {
    EXPECT_EQ(mtu_bytes(code), bytes);
    local.mtu = 4096;
    remote.mtu = bytes;
    EXPECT_EQ(receive().attributes.path_mtu, code);
    std::swap(local, remote);
    EXPECT_EQ(receive().attributes.path_mtu, code);
  }
}

TEST_F(Transitions, SenselessMtuFromAPeerStillGivesAValidCode) {
  for (const auto& [bytes, code] : {std::pair(-1, IBV_MTU_256), {0, IBV_MTU_256}, {1500, IBV_MTU_1024}}) {
    remote.mtu = bytes;
    EXPECT_EQ(receive().attributes.path_mtu, code) << bytes;
  }
}

TEST_F(Transitions, ReadDepthIsAPowerOfTwoThatTheResponderCovers) {
  struct Case {
    int initiated, served, depth;
  };
  for (const auto [initiated, served, depth] :
       {Case{16, 16, 16}, {255, 300, 128}, {128, 4, 4}, {2, 16, 2}, {12, 16, 8}, {0, 16, 1}, {16, -5, 1}}) {
    local.reads_initiated = initiated;
    remote.reads_served = served;
    EXPECT_EQ(send().attributes.max_rd_atomic, depth) << initiated << " " << served;
    std::swap(local, remote);
    EXPECT_EQ(receive().attributes.max_dest_rd_atomic, depth) << initiated << " " << served;
  }
}

TEST_F(Transitions, AckTimeoutIsRoundedUpAndNeverInfinite) {
  for (const auto& [wanted, code] :
       {std::pair<Duration, int>(0s, 1), {1ms, 8}, {60ms, 14}, {68ms, 15}, {1s, 18}, {24h, 31}}) {
    EXPECT_EQ(send(wanted).attributes.timeout, code) << to_string(wanted);
  }
}

TEST(FlowLabel, IsNeverZeroAndFitsTheUdpPort) {
  for (const uint64_t bits : {uint64_t{0}, uint64_t{0x3ffe}, uint64_t{0x3fff}, UINT64_MAX}) {
    EXPECT_GE(flow_label_from(bits), 1);
    EXPECT_LE(flow_label_from(bits), 0x3fff);
  }
}

}  // namespace
}  // namespace fabricprobe
