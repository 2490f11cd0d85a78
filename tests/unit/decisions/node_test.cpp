#include <gmock/gmock.h>

#include "probe/base/text.hpp"
#include "tests/support/printing.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::string_view kFleet = "peers: n[1-8]\nprobe: {quiet_period: 0}\n";

class NodePorts : public testing::Test {
 protected:
  void add_config(std::string_view yaml) { self.configure(std::string(kFleet).append(yaml)); }
  void meet_two_peers() {
    self.meet_healthy("n2");
    self.meet_healthy("n3");
  }
  // The node after a restart, with the ports that `self.ports` has now.
  TestNode& restarted(std::string_view yaml = "") {
    auto& node = successor.emplace("n1", std::string(kFleet).append(yaml));
    node.ports = self.ports;
    node.now += 1h;
    node.scan().node.restore(self.node.state(), node.now);
    return node;
  }
  const PortView& first() { return self.view().ports.front(); }
  std::string_view admit(Duration worst_case = 50ms) {
    return reason_of(self.node.admit({"mlx5_0"}, Purpose::scheduled, worst_case, self.now));
  }

  TestNode self{"n1", kFleet, 3};
  std::optional<TestNode> successor;
};

TEST_F(NodePorts, PortThatWasNeverCabledIsNoFault) {
  pull_cable(self.ports[0]);
  EXPECT_THAT(self.scan().faults(), IsEmpty());
  EXPECT_EQ(reason_of(first().unusable), "not_active");
}

TEST_F(NodePorts, PortThatGoesDownIsOneFaultUntilItReturns) {
  self.scan();
  pull_cable(self.ports[1]);
  EXPECT_THAT(self.scan().scan().faults(), ElementsAre("mlx5_1:1 port_down"));
  self.ports[1] = healthy_port(1);
  EXPECT_THAT(self.scan().faults(), IsEmpty());
  const auto events = self.node.take_events();
  ASSERT_EQ(events.size(), 2);
  EXPECT_TRUE(events[0].raised && !events[1].raised);
}

TEST_F(NodePorts, FlapsTooShortToPollAreSeenInTheCounter) {
  self.scan();
  for (uint64_t downs = 10; downs <= 13; ++downs) {
    EXPECT_THAT(self.faults(), IsEmpty());
    Counters counters;
    counters[Counter::link_downs] = CounterValue{downs};
    self.node.sample_counters({"mlx5_0"}, counters, self.now += 5s);
  }
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_0:1 flapping"));
  EXPECT_EQ(self.node.ports()[0].conditions.flaps(), 3);
}

TEST_F(NodePorts, ExpectedCountNamesTheDarkPortIfItCan) {
  struct Case {
    int expected, dark;
    std::vector<std::string> faults;
  };
  const std::vector<Case> cases{
      {3, 0, {}},
      {2, 1, {}},
      {3, 1, {"mlx5_0:1 port_down"}},
      {4, 0, {"unnamed port_missing"}},
      {2, 2, {"unnamed port_missing"}},
      {4, 1, {"mlx5_0:1 port_down", "unnamed port_missing"}},
  };
  for (const auto& [expected, dark, faults] : cases) {
    TestNode node("n1", fmt::format("ports: {{expected_count: {}}}", expected), 3);
    for (int i = 0; i < dark; ++i) pull_cable(node.ports[i]);
    EXPECT_EQ(node.scan().faults(), faults) << expected << " expected, " << dark << " dark";
  }
}

TEST_F(NodePorts, DeviceThatVanishesKeepsItsRailAndNeedsNoRestart) {
  self.scan().ports.erase(self.ports.begin());
  EXPECT_THAT(self.scan().faults(), ElementsAre("mlx5_0:1 port_missing"));
  EXPECT_EQ(self.view().ports[1].id.device, "mlx5_1");
  EXPECT_EQ(self.view().ports[1].rail, "1");
  self.ports.insert(self.ports.begin(), healthy_port(0));
  EXPECT_THAT(self.scan().faults(), IsEmpty());
  EXPECT_EQ(reason_of(first().unusable), "none");
}

TEST_F(NodePorts, RenamedOrLeftOutDeviceIsNotMissing) {
  self.scan().ports[0].port.id.device = "mlx5_ib0";
  self.left_out = {{self.ports.back().port.id, self.ports.back().port.pci_address}};
  self.ports.pop_back();
  EXPECT_THAT(self.scan().faults(), IsEmpty());
  EXPECT_EQ(self.view().ports.size(), 2);
  EXPECT_EQ(first().id.device, "mlx5_ib0");
}

TEST_F(NodePorts, NodeThatStartsWithoutANicLearnsItsRailsFromAPeer) {
  self.ports.erase(self.ports.begin());
  TestNode complete("n2", kFleet, 3);
  self.scan().plan(complete.scan());
  EXPECT_EQ(self.node.port({"mlx5_1"})->view.rail, "1");
  EXPECT_EQ(complete.view().ports[1].rail, "1");
}

TEST_F(NodePorts, HalfTheUsualRateIsAFaultOnceTwoPeersHaveTold) {
  self.ports[0].port.rate = Rate::gigabits(200);
  self.scan().meet_healthy("n2");
  self.meet_healthy("n2");
  EXPECT_THAT(self.faults(), IsEmpty());
  EXPECT_FALSE(first().capacity) << "it must not pass at its own low bar in the meantime";
  self.meet_healthy("n3");
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_0:1 low_rate"));
  EXPECT_EQ(first().capacity.value().line_rate, Rate::gigabits(400));
  self.ports[0] = healthy_port(0);
  EXPECT_THAT(self.scan().faults(), IsEmpty());
}

TEST_F(NodePorts, SlowPeersDoNotLowerTheBar) {
  self.scan();
  for (const auto* name : {"n2", "n3", "n4"}) {
    TestNode slow(name, kFleet, 3);
    slow.ports[0].port.rate = Rate::gigabits(200);
    self.plan(slow.scan());
  }
  EXPECT_EQ(first().capacity.value().line_rate, Rate::gigabits(400));
}

TEST_F(NodePorts, NicOfAnotherModelIsNotHeldToTheUsualRate) {
  self.ports[0].port.rate = Rate::gigabits(200);
  self.ports[0].port.model = "ConnectX-6";
  self.scan();
  meet_two_peers();
  EXPECT_THAT(self.faults(), IsEmpty());
  EXPECT_EQ(first().capacity.value().line_rate, Rate::gigabits(200));
}

TEST_F(NodePorts, DeclaredRateNeedsNoPeers) {
  add_config("ports: {expected_rate: 400Gb/s}");
  self.ports[2].port.rate = Rate::gigabits(200);
  EXPECT_THAT(self.scan().faults(), ElementsAre("mlx5_2:1 low_rate"));
}

TEST_F(NodePorts, DeclaredSlowerNodeIsHealthyAndSetsTheRateOfItsLinks) {
  add_config("overrides: [{nodes: n1, expected_rate: 200Gb/s}]");
  for (auto& report : self.ports) report.port.rate = Rate::gigabits(200);
  self.scan();
  meet_two_peers();
  TestNode fast("n4", kFleet, 3);
  EXPECT_NEAR(*fast.scan().plan(self).front().result().expected / Rate::gigabits(1), 198.7, 0.1);
  EXPECT_THAT(self.faults(), IsEmpty());
  EXPECT_THAT(fast.faults(), IsEmpty());
}

TEST_F(NodePorts, LoweredMtuIsAFaultAndDoesNotLowerTheBar) {
  self.ports[0].port.mtu = 1024;
  self.scan();
  meet_two_peers();
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_0:1 low_mtu"));
  EXPECT_EQ(first().capacity.value().mtu, 4096);
  add_config("ports: {expected_mtu: 1024}");
  EXPECT_THAT(self.faults(), IsEmpty());
}

TEST_F(NodePorts, PcieThatTrainedDownIsAFaultButASmallSlotIsNot) {
  self.ports[0].port.pcie = PcieLink{32, 8};
  self.ports[1].port.pcie = PcieLink{16, 16};
  self.ports[2].port.pcie = self.ports[2].port.pcie_capable = PcieLink{16, 16};
  EXPECT_THAT(self.scan().faults(), ElementsAre("mlx5_0:1 pcie", "mlx5_1:1 pcie"));
}

TEST_F(NodePorts, IwarpAndEfaAreWatchedButNotProbed) {
  for (const auto transport : {Transport::iwarp, Transport::efa}) {
    self.ports[0].port.transport = transport;
    EXPECT_THAT(self.scan().faults(), IsEmpty());
    EXPECT_EQ(reason_of(first().unusable), "unsupported");
    EXPECT_THAT(lower(first().unusable->detail), testing::HasSubstr(std::string(name_of(transport))));
  }
}

TEST_F(NodePorts, StandingFaultsOutlastARestartWithoutANewEvent) {
  self.ports[2].port.rate = Rate::gigabits(200);
  self.scan();
  meet_two_peers();
  pull_cable(self.ports[1]);
  self.ports.erase(self.ports.begin());
  ASSERT_EQ(self.scan().faults().size(), 3);

  auto& after = restarted();
  EXPECT_THAT(after.scan().faults(), testing::UnorderedElementsAreArray(self.faults()));
  EXPECT_EQ(after.node.take_events().size(), 0);
  for (const auto& fault : after.node.faults()) EXPECT_EQ(fault.since, self.now);
}

TEST_F(NodePorts, FaultyNicThatIsGoneAfterARestartIsMissingAndTheOthersKeepTheirRails) {
  for (const bool in_a_known_slot : {true, false}) {
    self.ports = {healthy_port(0), healthy_port(1), healthy_port(2)};
    self.ports[1].port.pcie = PcieLink{32, 8};
    for (auto& report : self.ports) {
      if (!in_a_known_slot) report.port.pci_address.clear();
    }
    self.scan().ports.erase(self.ports.begin() + 1);
    EXPECT_THAT(restarted().faults(), ElementsAre("mlx5_1:1 port_missing"));

    TestNode peer("n2", kFleet, 3);
    const auto probes = successor->plan(peer.scan());
    ASSERT_EQ(probes.size(), 3);
    EXPECT_EQ(reason_of(probes[1].result().problem), "port_missing");
    EXPECT_EQ(probes[2].port(Role::responder).device, "mlx5_2");
    EXPECT_EQ(probes[2].result().rail, "2");
  }
}

TEST_F(NodePorts, FaultyNicThatReturnsUnderAnotherNameIsNotMissing) {
  pull_cable(self.scan().ports[1]);
  self.scan().ports[1] = healthy_port(1);
  self.ports[1].port.id.device = "mlx5_ib1";
  EXPECT_THAT(restarted().faults(), IsEmpty());
  EXPECT_EQ(successor->view().ports.size(), 3);
}

TEST_F(NodePorts, FaultyNicThatWasMovedToAnotherSlotIsNotMissing) {
  pull_cable(self.scan().ports[1]);
  self.scan().ports.erase(self.ports.begin() + 1);
  EXPECT_THAT(restarted().faults(), ElementsAre("mlx5_1:1 port_missing"));
  successor->ports.push_back(healthy_port(7));
  EXPECT_THAT(successor->scan().faults(), IsEmpty());
  self.ports.push_back(healthy_port(7));
  EXPECT_THAT(restarted().faults(), IsEmpty());
}

TEST_F(NodePorts, NicThatTookAFaultyOnesNameDoesNotTakeItsFault) {
  const StoredState stored{.faults = {{.port = {"mlx5_1"}, .reason = Reason::link_errors},
                                      {.port = {"mlx5_1"}, .reason = Reason::unreachable}},
                           .ports = {{.id = {"mlx5_1"}, .pci_address = "0000:99:00.0", .was_active = true}},
                           .port_count = 4};
  self.scan().node.restore(stored, self.now);
  EXPECT_THAT(self.faults(), ElementsAre("0000:99:00.0:1 port_missing"));
}

TEST_F(NodePorts, NicsThatAreGoneKeepTheirOrderWhateverThatOfTheirFaults) {
  const StoredState stored{.ports = {{.id = {"mlx5_1"}, .rail = "1", .was_active = true},
                                     {.id = {"mlx5_0"}, .rail = "0", .was_active = true}}};
  self.ports = {healthy_port(2)};
  self.scan().node.restore(stored, self.now);
  EXPECT_EQ(self.view().ports.at(2).id.device, "mlx5_2");
  EXPECT_EQ(self.view().ports.at(2).rail, "2");
}

TEST_F(NodePorts, PortThatIsNoLongerCountedOnIsNoFault) {
  add_config("ports: {expected_count: 3}");
  pull_cable(self.ports[0]);
  ASSERT_THAT(self.scan().faults(), ElementsAre("mlx5_0:1 port_down"));
  EXPECT_THAT(restarted("ports: {expected_count: 3}").node.take_events(), IsEmpty());
  EXPECT_THAT(restarted("ports: {expected_count: 2}").faults(), IsEmpty());
  add_config("ports: {expected_count: 2}");
  EXPECT_THAT(self.faults(), IsEmpty());
}

TEST_F(NodePorts, ValueThatTheWholeFleetLowersIsNoFaultOncePeersHaveTold) {
  const auto lower_all = [](TestNode& node) -> TestNode& {
    for (auto& report : node.ports) report.port.mtu = 1024;
    return node.scan();
  };
  self.scan();
  meet_two_peers();
  EXPECT_EQ(lower_all(self).faults().size(), 3);
  for (const auto* name : {"n2", "n3"}) {
    TestNode peer(name, kFleet, 3);
    self.plan(lower_all(peer));
  }
  EXPECT_THAT(self.faults(), IsEmpty());
}

TEST_F(NodePorts, FaultGoesWithTheDeclaredValueThatRaisedIt) {
  add_config("ports: {expected_rate: 800Gb/s}");
  EXPECT_EQ(self.scan().faults().size(), 3);
  add_config("");
  EXPECT_THAT(self.faults(), IsEmpty());
}

TEST_F(NodePorts, FaultOfATransferThatIsNoLongerMadeIsCleared) {
  const auto slow_in = [](Memory memory, Reason reason) {
    return Fault{.port = {"mlx5_0"},
                 .reason = reason,
                 .direction = Direction::transmit,
                 .transfer = TransferKind{.memory = memory}};
  };
  auto stored = self.scan().node.state();
  stored.faults = {slow_in(Memory::host, Reason::slow), slow_in(Memory::cuda, Reason::gpu_path)};
  self.node.restore(stored, self.now);
  EXPECT_THAT(self.faults(), ElementsAre("mlx5_0:1 slow"));
  self.configure("peers: n[1-8]\nprobe: {operations: []}");
  EXPECT_THAT(self.faults(), IsEmpty());
  EXPECT_EQ(self.node.take_events().size(), 2);
}

TEST_F(NodePorts, FaultRepairedDuringARestartIsCleared) {
  auto stored = self.scan().node.state();
  stored.faults = {{.port = {"mlx5_0"}, .reason = Reason::port_down}};
  self.node.restore(stored, self.now);
  EXPECT_THAT(self.faults(), IsEmpty());
  const auto events = self.node.take_events();
  ASSERT_EQ(events.size(), 1);
  EXPECT_FALSE(events[0].raised);
}

TEST_F(NodePorts, AdmitsATransferOnlyIfNothingSpeaksAgainstIt) {
  EXPECT_EQ(admit(), "not_active");
  self.scan().node.set_paused(true);
  EXPECT_EQ(admit(), "paused");
  self.node.set_paused(false);
  EXPECT_EQ(admit(2s), "budget");
  EXPECT_EQ(admit(), "none");
  self.node.transfer_ended({"mlx5_0"}, Purpose::scheduled, 1s, self.now);
  EXPECT_EQ(admit(), "budget");

  self.configure("peers: n[1-8]");
  self.node.sample_traffic({"mlx5_0"}, Traffic(), self.now += 1min);
  self.node.sample_traffic({"mlx5_0"}, Traffic{1000 * kMiB, 0}, self.now += 1s);
  EXPECT_EQ(admit(), "busy");
  EXPECT_EQ(first().occupied, Reason::busy);
}

}  // namespace
}  // namespace fabricprobe
