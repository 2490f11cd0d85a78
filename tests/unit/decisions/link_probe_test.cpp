#include <gmock/gmock.h>

#include <set>

#include "tests/support/printing.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

constexpr std::string_view kPair = "peers: n[1-2]\nprobe: {quiet_period: 0}\n";

class Meeting : public testing::Test {
 protected:
  std::vector<LinkProbe> probes() { return here.scan().plan(there.scan(), task); }

  // The first probe, once its light probe has passed.
  LinkProbe reached() {
    auto probe = probes().front();
    if (!probe.finished()) probe.light_done({.latency = 4us});
    return probe;
  }

  ProbeResult transfer(double ratio, double stalled_share = 0) {
    auto probe = reached();
    auto measured = transfer_at(probe, ratio);
    measured.stalled = scaled(measured.elapsed, stalled_share);
    probe.transfer_done(measured, aftermath);
    EXPECT_TRUE(probe.finished());
    return probe.result();
  }

  void hear_of_a_job() { here.node.met({.name = "n2", .job_ago = 0s}, here.now); }

  TestNode here{"n1", kPair, 3};
  TestNode there{"n2", kPair, 3};
  Task task{.transfer = TransferKind{Operation::read}, .flow_label = 77};
  EnumMap<Role, Observations> aftermath;
};

TEST_F(Meeting, PassesFromThePassRatioUp) {
  const auto result = transfer(0.901);
  EXPECT_EQ(reason_of(result.problem), "none");
  EXPECT_NEAR(*result.expected / Rate::gigabits(1), 397.5, 0.1);
  EXPECT_NEAR(*result.bandwidth / *result.expected, 0.901, 1e-4);
  EXPECT_EQ(result.latency, 4us);
}

TEST_F(Meeting, SlowTransferFailsAndKeepsItsReading) {
  const auto result = transfer(0.899);
  EXPECT_EQ(reason_of(result.problem), "slow");
  EXPECT_NEAR(*result.bandwidth / *result.expected, 0.899, 1e-4);
  EXPECT_EQ(result.ability(Role::initiator).direction(), Direction::receive) << "a READ";
  EXPECT_EQ(result.ability(Role::responder).direction(), Direction::transmit);
}

TEST_F(Meeting, TransferThatStopsHalfwayNeverPasses) {
  auto probe = reached();
  auto measured = transfer_at(probe, 1);
  measured.complete = false;
  probe.transfer_done(measured, {});
  EXPECT_TRUE(probe.result().failed());
}

TEST_F(Meeting, TransferThatMovesNothingFailsWithoutAReading) {
  auto probe = reached();
  probe.transfer_done({.problem = Problem{Reason::timeout}}, {});
  EXPECT_EQ(reason_of(probe.result().problem), "timeout");
  EXPECT_FALSE(probe.result().bandwidth);
}

TEST_F(Meeting, StallVoidsOnlyAShortfallThatItExplains) {
  const auto explained = transfer(0.5, 0.5);
  EXPECT_EQ(reason_of(explained.problem), "host_stall");
  EXPECT_FALSE(explained.bandwidth);
  EXPECT_EQ(reason_of(transfer(0.5, 0.3).problem), "slow");
}

TEST_F(Meeting, JobAtEitherEndVoidsALowReadingButNotAPass) {
  for (const auto role : values_of<Role>()) {
    aftermath = {};
    aftermath[role].job_started = true;
    EXPECT_EQ(reason_of(transfer(0.5).problem), "busy");
    EXPECT_EQ(reason_of(transfer(1).problem), "none");
  }
}

TEST_F(Meeting, CongestionExcusesOnlyWhileJobsRunAndNeverARetest) {
  aftermath[Role::responder].congested = true;
  EXPECT_EQ(reason_of(transfer(0.5).problem), "slow");
  hear_of_a_job();
  EXPECT_EQ(reason_of(transfer(0.5).problem), "congestion");
  task.purpose = Purpose::retest;
  EXPECT_EQ(reason_of(transfer(0.5).problem), "slow");
  task.purpose = Purpose::scheduled;
  here.now += 1h;
  there.now += 1h;
  EXPECT_EQ(reason_of(transfer(0.5).problem), "slow");
}

TEST_F(Meeting, WrongBytesFailAtAnySpeed) {
  aftermath[Role::responder] = {.problem = Problem{Reason::corrupt}, .job_started = true};
  EXPECT_EQ(reason_of(transfer(1).problem), "corrupt");
}

TEST_F(Meeting, FailedLightProbeEndsTheLegAndNamesItsLabel) {
  auto probe = probes().front();
  EXPECT_FALSE(probe.spec().transfer);
  EXPECT_GT(probe.spec().path.flow_labels.size(), 1);
  probe.light_done({.problem = Problem{Reason::mtu}, .failed_label = 5, .another_label_passed = true});
  EXPECT_TRUE(probe.finished());
  EXPECT_TRUE(probe.result().failed());
  EXPECT_TRUE(probe.result().partly_reached);
  EXPECT_EQ(probe.result().flow_label, 5);
}

TEST_F(Meeting, TimedTransferTakesOnePath) {
  EXPECT_EQ(reached().spec().path.flow_labels, std::vector(4, 77U));
}

TEST_F(Meeting, SenderIsPacedToASlowerReceiverExceptToConfirmAFault) {
  here.ports[0].port.rate = Rate::gigabits(200);
  here.ports[0].port.model = "older";
  const auto path = reached().spec().path;
  EXPECT_EQ(path.pace.value() * path.flow_labels.size(), Rate::gigabits(200));
  task.purpose = Purpose::retest;
  EXPECT_FALSE(reached().spec().path.pace);
  task = {.transfer = TransferKind{Operation::write}};
  EXPECT_FALSE(reached().spec().path.pace) << "the slower port sends";
}

TEST_F(Meeting, SilenceIsAFailureOnlyIfEitherPortHasReachedOneLikeTheOther) {
  const auto silence = [&] {
    auto probe = probes().front();
    probe.light_done({.problem = Problem{Reason::unreachable}});
    return reason_of(probe.result().problem);
  };
  EXPECT_EQ(silence(), "never_reached");
  there.node.observe(transfer(1), Role::responder, there.now);
  EXPECT_EQ(silence(), "unreachable");
  here.ports[0].port.model = "on another fabric, perhaps";
  EXPECT_EQ(silence(), "never_reached");
}

TEST_F(Meeting, PauseLetsOnlyItsOwnOperatorsProbeThrough) {
  there.node.set_paused(true);
  task.requester = "n1";
  EXPECT_EQ(reason_of(probes().front().result().problem), "paused");
  task.requester = "n2";
  EXPECT_FALSE(probes().front().finished());
  EXPECT_TRUE(there.node.refuses("n2", there.now)) << "it has asked for nothing";
  there.node.request_begins();
  EXPECT_FALSE(there.node.refuses("n2", there.now));
  EXPECT_TRUE(there.node.refuses("", there.now));
}

TEST_F(Meeting, BondGetsManyFlowsAndADeadMemberCannotPass) {
  for (auto* node : {&here, &there}) {
    node->ports[0].port.bond_members = 2;
    node->ports[0].port.bond_members_up = 1;
    node->ports[0].port.rate = Rate::gigabits(200);
  }
  const auto probe = reached();
  const auto& labels = probe.spec().path.flow_labels;
  EXPECT_GE(std::set(labels.begin(), labels.end()).size(), 8);
  EXPECT_NEAR(*probe.result().expected / Rate::gigabits(1), 397.5, 0.1);
  EXPECT_THAT(here.faults(), testing::ElementsAre("mlx5_0:1 low_rate"));
}

TEST_F(Meeting, ClassLevelAndPartitionTravelInTheSpec) {
  here.configure(std::string(kPair) + "ports: {traffic_class: 106, service_level: 3, pkey: 0x8012}");
  here.ports[0].port.pkeys = there.ports[0].port.pkeys = {0xffff, 0x8012};
  const auto path = reached().spec().path;
  EXPECT_EQ(path.traffic_class, 106);
  EXPECT_EQ(path.service_level, 3);
  EXPECT_EQ(path.pkey, 0x12);
  there.ports[0].port.pkeys = {0xffff};
  EXPECT_EQ(reason_of(reached().result().problem), "address_mismatch");
}

TEST_F(Meeting, PortsKeepToTheirRailUnlessShifted) {
  for (const auto& [shift, expected] : {std::pair(0, "012"), {1, "120"}, {2, "201"}, {3, "120"}}) {
    task.rail_shift = shift;
    std::string peers;
    for (const auto& probe : probes()) peers += probe.port(Role::responder).device.back();
    EXPECT_EQ(peers, expected) << shift;
  }
}

TEST_F(Meeting, TaskCanNameThePortAtEitherEnd) {
  task.responder_port = PortId{"mlx5_2"};
  ASSERT_EQ(probes().size(), 1);
  EXPECT_EQ(probes().front().port(Role::initiator).device, "mlx5_2");
  task.ports = {{"mlx5_1"}};
  ASSERT_EQ(probes().size(), 1);
  EXPECT_EQ(probes().front().port(Role::initiator).device, "mlx5_1");
  EXPECT_EQ(probes().front().port(Role::responder).device, "mlx5_2");
}

TEST_F(Meeting, RailThatThePeerLacksIsSkipped) {
  there.configure("peers: n[1-2]\nports: {select: ^mlx5_0}");
  there.ports.erase(there.ports.begin());
  const auto all = probes();
  EXPECT_EQ(reason_of(all[0].result().problem), "rail_unmatched");
  EXPECT_EQ(all[1].port(Role::responder).device, "mlx5_1");
}

TEST_F(Meeting, SetupTroubleIsASkipThatNamesItsEnd) {
  there.ports[0].setup = Problem{Reason::local_setup, "memlock"};
  EXPECT_EQ(reached().result().problem, (Problem{Reason::peer_setup, "memlock"}));
  EXPECT_EQ(reached().result().caused_by, Role::responder);
  std::swap(here.ports, there.ports);
  EXPECT_EQ(reason_of(reached().result().problem), "local_setup");
  EXPECT_TRUE(reached().result().skipped());
}

TEST_F(Meeting, PeersPortThatWentDownFailsButOneNeverCabledIsSkipped) {
  pull_cable(there.ports[1]);
  there.scan();
  pull_cable(there.ports[0]);
  EXPECT_EQ(reason_of(probes()[0].result().problem), "port_down");
  EXPECT_EQ(reason_of(probes()[1].result().problem), "not_active");
}

TEST_F(Meeting, PausedNodeGetsNoProbeAtAll) {
  there.node.set_paused(true);
  for (const auto& probe : probes()) EXPECT_EQ(reason_of(probe.result().problem), "paused");
}

TEST_F(Meeting, PortThatMayHaveAJobGetsTheLightProbeOnly) {
  there.configure("peers: n[1-2]");
  EXPECT_FALSE(probes().front().finished());
  const auto result = reached().result();
  EXPECT_EQ(reason_of(result.problem), "traffic_unknown");
  EXPECT_TRUE(result.reached);
  task.purpose = Purpose::stand_in;
  EXPECT_TRUE(probes().front().finished()) << "a stand-in is wanted for its transfer alone";
}

TEST_F(Meeting, UnknownRateGivesNoPassUntilOneIsDeclared) {
  here.ports[0].port.rate.reset();
  const auto result = reached().result();
  EXPECT_EQ(reason_of(result.problem), "rate_unknown");
  EXPECT_FALSE(result.expected);
  here.configure(std::string(kPair) + "ports: {expected_rate: 100Gb/s}");
  EXPECT_NEAR(*transfer(1).expected / Rate::gigabits(1), 99.4, 0.1);
}

TEST_F(Meeting, AbsentPeerIsASkipOnEveryPort) {
  const auto results = missed_meeting(task, here.scan().view(), {Reason::peer_away});
  ASSERT_EQ(results.size(), 3);
  for (const auto& result : results) EXPECT_TRUE(result.skipped() && result.caused_by == Role::responder);
}

TEST_F(Meeting, AbovePortsOf400GEightQueuePairsShareOneLabel) {
  for (auto* node : {&here, &there}) {
    node->configure("peers: n[1-2]\nprobe: {quiet_period: 0}\nports: {expected_rate: 800Gb/s}");
    node->ports[0].port.rate = Rate::gigabits(800);
  }
  EXPECT_EQ(reached().spec().path.flow_labels, std::vector(8, task.flow_label));
}

TEST_F(Meeting, GpuMemoryIsExpectedToGiveNoMoreThanTheGpusSlot) {
  auto theirs = there.scan().view();
  theirs.ports[0].gpu_slot_rate = Rate::gigabits(200);
  const auto expected = [&](Memory memory) {
    task.transfer = TransferKind{.memory = memory};
    task.purpose = Purpose::check;
    return *plan_meeting(task, here.scan().node.meeting_rules(here.now), here.view(), theirs)[0]
                .result()
                .expected;
  };
  EXPECT_EQ(expected(Memory::cuda), Rate::gigabits(200));
  EXPECT_GT(expected(Memory::host), Rate::gigabits(390));
}

TEST(VirtualFunctions, HideJobsUnlessTheOperatorSaysThatNoneUsesThem) {
  for (const bool ignored : {false, true}) {
    TestNode host("n1", fmt::format("ports: {{ignore_virtual_functions: {}}}", ignored));
    host.ports[0].port.hidden_functions = HiddenFunctions::in_virtual_machines;
    host.scan().node.sample_traffic(host.ports[0].port.id, Traffic(), host.now);
    host.now += 1min;
    EXPECT_EQ(host.view().ports[0].occupied, ignored ? std::nullopt : std::optional(Reason::traffic_unknown));
  }
}

}  // namespace
}  // namespace fabricprobe
