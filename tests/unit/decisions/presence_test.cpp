#include <gmock/gmock.h>

#include <deque>

#include "tests/support/printing.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Node n1 of eight ports, and the peers that tell it what it should have.
class Presence : public testing::Test {
 protected:
  using Change = std::function<void(TestNode&)>;

  static std::string config(int nodes) {
    return fmt::format("peers: n[1-{}]\nprobe: {{quiet_period: 0}}\n", nodes);
  }
  static void leave_socket_empty(TestNode& node) { pull_cable(node.ports[5]); }
  static void remove_nic(TestNode& node) { node.ports.erase(node.ports.begin() + 5); }

  // Greetings from the next `count` peers, each changed so.
  void hear(int count, const Change& change = [](TestNode&) {}) {
    for (int i = 0; i < count; ++i) {
      TestNode peer(fmt::format("n{}", next_peer++), config(4), 8);
      change(peer);
      self.node.met(peer.scan().view(), self.now);
    }
  }

  TestNode& restart() {
    auto& node = successors.emplace_back("n1", config(4), 8);
    node.ports = self.ports;
    node.bare_functions = self.bare_functions;
    node.scan().node.restore(self.node.state(), node.now);
    return node;
  }

  void bind_function(const std::string& driver, bool has_netdev = false) {
    self.bare_functions = {{healthy_port(5).port.pci_address, "like the fabric", driver, has_netdev}};
  }

  TestNode self{"n1", config(4), 8};
  std::deque<TestNode> successors;
  int next_peer = 2;
};

TEST_F(Presence, DarkPortIsAWarningAndWithThreeLikePeersAFault) {
  leave_socket_empty(self);
  EXPECT_THAT(self.scan().warnings(), IsEmpty());
  hear(2);
  EXPECT_THAT(self.faults(), IsEmpty());
  EXPECT_THAT(self.warnings(), ElementsAre("mlx5_5:1 port_down"));
  hear(1);
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_5:1 port_down"));
  EXPECT_THAT(self.warnings(), IsEmpty());
  EXPECT_THAT(restart().faults(), ElementsAre("mlx5_5:1 port_down"));
}

TEST_F(Presence, PortOfAnotherModelDoesNotMakeUpForADeadRail) {
  leave_socket_empty(self);
  self.ports[7].port.model = "storage";
  self.scan();
  hear(3, [](TestNode& peer) {
    peer.ports[7].port.model = "storage";
    pull_cable(peer.ports[7]);
  });
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_5:1 port_down"));
}

TEST_F(Presence, PeerWithADeadPortOfItsOwnDoesNotExcuseThisOne) {
  leave_socket_empty(self);
  self.scan();
  hear(1);
  hear(1, [](TestNode& peer) { pull_cable(peer.ports[2]); });
  EXPECT_THAT(self.warnings(), ElementsAre("mlx5_5:1 port_down"));
}

TEST_F(Presence, LoanDoesNotRepairAnOldFault) {
  self.scan();
  leave_socket_empty(self);
  self.scan();
  self.now += 1min;
  remove_nic(self);
  bind_function("mlx5_core");
  EXPECT_THAT(self.scan().faults(), ElementsAre("mlx5_5:1 port_missing"));
  EXPECT_THAT(restart().faults(), ElementsAre("mlx5_5:1 port_missing"));
}

TEST_F(Presence, NorDoesTheLoanOfItsNetdevAndARestart) {
  self.scan();
  leave_socket_empty(self);
  self.scan();
  self.now += 1min;
  self.ports[5].port.netdev_is_lent = true;
  EXPECT_THAT(self.scan().faults(), ElementsAre("mlx5_5:1 port_down"));
  EXPECT_THAT(restart().scan().faults(), ElementsAre("mlx5_5:1 port_down"));
}

TEST_F(Presence, AbsentNicGoesByItsAddressIfTheNextOneTookItsName) {
  remove_nic(self);
  self.ports[5].port.id.device = "mlx5_5";
  self.ports[6].port.id.device = "mlx5_6";
  self.scan();
  hear(3);
  EXPECT_THAT(self.faults(), ElementsAre("0000:15:00.0:1 port_missing"));
  EXPECT_EQ(self.node.port({"mlx5_5"})->view.rail, "6");
  EXPECT_THAT(restart().faults(), ElementsAre("0000:15:00.0:1 port_missing"));
}

TEST_F(Presence, SocketThatNoNodeUsesIsSilent) {
  leave_socket_empty(self);
  self.scan();
  hear(3, leave_socket_empty);
  EXPECT_THAT(self.node.findings(), IsEmpty());
  EXPECT_THAT(self.warnings(), IsEmpty());
}

TEST_F(Presence, CableInAnotherSocketIsSilent) {
  leave_socket_empty(self);
  self.scan();
  hear(3, [](TestNode& peer) { pull_cable(peer.ports[6]); });
  EXPECT_THAT(self.faults(), IsEmpty());
  EXPECT_THAT(self.warnings(), IsEmpty());
}

TEST_F(Presence, InALargeFleetTheNearestAreAskedFirstAndAVariantIsNoFault) {
  self.configure(config(100));
  remove_nic(self);
  self.scan();
  hear(8);
  EXPECT_THAT(self.faults(), IsEmpty()) << "the first few may be unlike its neighbours by chance";
  auto tasks = self.node.due(self.now, WallTime());
  std::erase_if(tasks, [](const Task& task) { return task.purpose != Purpose::survey; });
  ASSERT_EQ(tasks.size(), 16);
  EXPECT_EQ(tasks[1].responder, "n100");
  hear(2, remove_nic);
  for (const auto& task : tasks) self.node.task_done(task, {}, self.now);
  EXPECT_THAT(self.faults(), IsEmpty());
  hear(8);
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_5:1 port_missing"));
}

TEST_F(Presence, NodeWithHalfThePortsMayBeAnotherModel) {
  self.ports.resize(4);
  self.scan();
  hear(3);
  EXPECT_THAT(self.faults(), IsEmpty());
  EXPECT_EQ(self.warnings().size(), 4);
}

TEST_F(Presence, PeersOfAnotherModelSayNothing) {
  remove_nic(self);
  self.scan();
  hear(3, [](TestNode& peer) {
    for (auto& report : peer.ports) report.port.model = "another";
  });
  EXPECT_THAT(self.faults(), IsEmpty());
  EXPECT_THAT(self.warnings(), IsEmpty());
}

TEST_F(Presence, SignsOfACableNeedNoPeerExceptJustAfterABoot) {
  leave_socket_empty(self);
  self.ports[5].port.lid = 3403;
  self.ports[6].port.status = {PortState::init, PhysicalState::link_up};
  self.now = Time(30s);
  EXPECT_THAT(self.scan().faults(), IsEmpty());
  EXPECT_EQ(self.warnings().size(), 2);
  self.now += 2min;
  EXPECT_THAT(self.warnings(), IsEmpty());
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_5:1 port_down", "mlx5_6:1 port_down"));
}

TEST_F(Presence, WhatTheNodeHadBeforeMustBeThereAfterARestart) {
  self.scan();
  pull_cable(self.ports[2]);
  remove_nic(self);
  EXPECT_THAT(restart().faults(), ElementsAre("mlx5_2:1 port_down", "mlx5_5:1 port_missing"));
}

TEST_F(Presence, StateFromAnotherModelsImageIsIgnored) {
  self.scan().ports = {healthy_port(20), healthy_port(21)};
  EXPECT_THAT(restart().faults(), IsEmpty());
}

TEST_F(Presence, FunctionWithoutADriverIsAFaultAndOneWithADriverIsLent) {
  remove_nic(self);
  bind_function("");
  EXPECT_THAT(self.scan().faults(), ElementsAre("0000:15:00.0:1 port_missing"));
  hear(3);
  for (const auto* driver : {"vfio-pci", "mlx5_core"}) {
    bind_function(driver);
    EXPECT_THAT(self.scan().faults(), IsEmpty()) << driver;
    EXPECT_THAT(self.warnings(), IsEmpty()) << driver;
    EXPECT_EQ(reason_of(self.view().ports[5].unusable), "lent");
  }
  bind_function("mlx5_core", true);
  self.now += 1min;
  EXPECT_THAT(self.scan().warnings(), IsEmpty()) << "it may be on its way back";
  self.now += 1min;
  EXPECT_EQ(self.warnings().size(), 1);
}

TEST_F(Presence, FunctionBetweenTwoDriversIsAWarningAndThenAFault) {
  self.scan();
  remove_nic(self);
  bind_function("");
  EXPECT_THAT(self.scan().faults(), IsEmpty());
  EXPECT_THAT(self.warnings(), ElementsAre("mlx5_5:1 port_missing"));
  self.now += 6s;
  EXPECT_THAT(self.warnings(), IsEmpty());
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_5:1 port_missing"));
}

TEST_F(Presence, PodsThatTakeAPortInTurnDoNotMakeItFlap) {
  self.scan();
  for (int pod = 0; pod < 4; ++pod) {
    for (const bool lent : {true, false}) {
      pull_cable(self.ports[5]);
      self.scan().ports[5].port.netdev_is_lent = lent;
      self.now += 1s;
      EXPECT_THAT(self.scan().faults(), IsEmpty());
      self.ports[5] = healthy_port(5);
      self.ports[5].port.netdev_is_lent = lent;
      self.now += 5s;
      self.scan().now += 30s;
      EXPECT_THAT(self.warnings(), IsEmpty());
    }
  }
  EXPECT_THAT(self.faults(), IsEmpty());
}

TEST_F(Presence, PortThatIsLeftOutDoesNotRenumberTheRails) {
  self.scan();
  hear(3);
  self.left_out = {{self.ports[5].port.id, self.ports[5].port.pci_address}};
  remove_nic(self);
  EXPECT_EQ(self.scan().view().ports[5].rail, "6");
  next_peer = 2;
  hear(3);
  EXPECT_THAT(self.faults(), IsEmpty());
  next_peer = 2;
  hear(2, remove_nic);
  EXPECT_EQ(self.view().ports[5].rail, "5") << "most of the fleet has left it out too";
}

TEST_F(Presence, PortsWithoutPciAddressesKeepTheirRailsWhenTheFirstIsMissing) {
  const auto on_subnets_from = [](int first) {
    return [first](TestNode& node) {
      for (int subnet = first; auto& report : node.ports) {
        report.port.pci_address.clear();
        report.subnet = fmt::format("10.0.{}.0/24", subnet++);
      }
    };
  };
  self.ports.pop_back();
  on_subnets_from(1)(self);
  self.scan();
  hear(3, on_subnets_from(0));
  EXPECT_EQ(self.node.port({"mlx5_0"})->view.rail, "1");
  EXPECT_EQ(self.node.port({"mlx5_7"})->view.rail, "0") << "the missing one";
}

TEST_F(Presence, RailThatLeadsNowhereIsOneWarningAndMakesUpForNoDeadPort) {
  self.configure(config(4) + "ports: {expected_count: 7}");
  leave_socket_empty(self);
  EXPECT_THAT(self.scan().faults(), IsEmpty());
  for (const auto* name : {"n2", "n3"}) {
    TestNode peer(name, config(4), 8);
    leave_socket_empty(peer);
    auto probe = self.plan(peer.scan()).front();
    probe.light_done({.problem = Problem{Reason::unreachable}});
    self.node.observe(probe.result(), Role::initiator, self.now);
  }
  EXPECT_THAT(self.warnings(), ElementsAre("mlx5_0:1 never_reached"));
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_5:1 port_down"));
}

TEST_F(Presence, NodesInARingPairOnlyAlongTheirCables) {
  const auto in_ring = [](int place, TestNode& node) -> TestNode& {
    node.ports.resize(2);
    node.ports[0].subnet = fmt::format("10.0.{}.0/24", place);
    node.ports[1].subnet = fmt::format("10.0.{}.0/24", (place + 1) % 4);
    return node.scan();
  };
  TestNode next("n2", config(4));
  TestNode opposite("n3", config(4));
  const auto probes = in_ring(0, self).plan(in_ring(1, next));
  EXPECT_EQ(reason_of(probes[0].result().problem), "rail_unmatched");
  EXPECT_EQ(probes[1].port(Role::responder).device, "mlx5_0");
  for (const auto& probe : self.plan(in_ring(2, opposite)))
    EXPECT_EQ(reason_of(probe.result().problem), "rail_unmatched");
}

TEST_F(Presence, ReadingFarAboveTheExpectedRateRaisesTheBarOfAllLikePorts) {
  for (auto& report : self.ports) report.port.rate = Rate::gigabits(100);
  TestNode peer("n2", config(4), 8);
  peer.ports = self.ports;
  auto probe = self.scan().plan(peer.scan()).front();
  probe.light_done({});
  probe.transfer_done(transfer_at(probe, 1.95), {});
  self.node.observe(probe.result(), Role::initiator, self.now);
  EXPECT_EQ(self.view().ports[7].capacity.value().line_rate, Rate::gigabits(200));
  EXPECT_THAT(self.warnings(), testing::Contains("mlx5_7:1 rate_understated"));
  EXPECT_THAT(self.faults(), IsEmpty());
}

}  // namespace
}  // namespace fabricprobe
