#include <gmock/gmock.h>

#include "tests/unit/report/reporting_fixture.hpp"

namespace fabricprobe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using Metrics = Reporting;

// A series of the first port.
std::string of_port(std::string_view name, std::string_view more_labels = "") {
  return fmt::format(R"({}{{device="mlx5_0",port="1",rail="0"{}}})", name, more_labels);
}

// A series of its link to n2.
std::string of_link(std::string_view name,
                    std::string_view more_labels = R"(,operation="write",memory="host")") {
  return of_port(name, fmt::format(R"(,peer="n2",peer_device="mlx5_0",peer_port="1"{})", more_labels));
}

TEST_F(Metrics, NodeWithoutPortsSaysWhy) {
  overview.why_no_ports = "no RDMA device";
  const auto series = scrape();
  EXPECT_EQ(series.at("ports"), 0);
  EXPECT_EQ(series.at("peers"), 3);
  EXPECT_EQ(series.at(R"(no_ports_info{reason="no RDMA device"})"), 1);
}

TEST_F(Metrics, PortHasItsStateInBaseUnits) {
  self.scan();
  const auto series = scrape();
  EXPECT_EQ(series.at(of_port("port_up")), 1);
  EXPECT_EQ(series.at(of_port("port_state", R"(,state="active")")), 1);
  EXPECT_EQ(series.at(of_port("port_state", R"(,state="down")")), 0);
  EXPECT_EQ(series.at(of_port("port_physical_state", R"(,state="link_up")")), 1);
  EXPECT_EQ(series.at(of_port("port_rate_bytes_per_second")), 50e9);
  EXPECT_EQ(series.at(of_port("port_mtu_bytes")), 4096);
  EXPECT_EQ(series.at(of_port("port_pcie_max_transfers_per_second")), 32e9);
}

TEST_F(Metrics, UnknownValueIsAbsent) {
  self.ports = {{.port = {.id = {"mlx5_0"}}}};
  self.scan();
  for (const auto* name : {"port_up", "port_state", "port_physical_state", "port_rate", "port_mtu",
                           "port_pcie", "port_events", "port_bandwidth_ratio", "port_last", "port_fault",
                           "link_", "loopback", "clock_offset", "last_scan"}) {
    EXPECT_THAT(scrape(name), IsEmpty());
  }
  EXPECT_EQ(scrape("port_info").size(), 1);
}

TEST_F(Metrics, PhysicalLayerOutlastsASampleOfTheOtherCounters) {
  const auto& id = self.scan().ports[0].port.id;
  self.node.sample_physical(id, {{{Counter::fec_corrected_bits, 0}}}, self.now);
  EXPECT_THAT(scrape("port_raw"), IsEmpty());
  EXPECT_THAT(scrape("port_pause"), IsEmpty());
  self.node.sample_physical(id, {{{Counter::fec_corrected_bits, 17'000}}, {1s, 500ms}, {2s}},
                            self.now += 40s);
  self.node.sample_counters(id, {}, self.now);
  const auto series = scrape();
  EXPECT_EQ(series.at(of_port("port_events_total", R"(,event="fec_corrected_bits")")), 17'000);
  EXPECT_NEAR(series.at(of_port("port_raw_bit_error_ratio")), 1e-9, 1e-12);
  EXPECT_EQ(series.at(of_port("port_pause_seconds_total", R"(,direction="transmit")")), 1.5);
  EXPECT_EQ(series.at(of_port("port_pause_seconds_total", R"(,direction="receive")")), 2);
  self.node.sample_counters(id, {}, self.now += 11min);
  EXPECT_THAT(scrape("port_raw"), IsEmpty());
}

TEST_F(Metrics, CountersStartAtZero) {
  self.scan();
  const auto series = scrape("probe");
  EXPECT_THAT(series, testing::Each(Pair(testing::HasSubstr("_total{"), 0)));
  for (const auto& name : {of_port("probes_total"), of_port("probe_bytes_total"),
                           of_port("probe_failures_total", R"(,reason="slow")"),
                           of_port("probes_skipped_total", R"(,reason="busy")")}) {
    EXPECT_TRUE(series.contains(name)) << name;
  }
  EXPECT_THAT(get("/metrics").body, testing::HasSubstr("# TYPE fabricprobe_probes_total counter\n"));
}

TEST_F(Metrics, PassingLinkHasItsReadingAndItsAge) {
  measure("n2", 0.95);
  self.now += 1min;
  const auto series = scrape();
  EXPECT_EQ(series.at(of_link("link_pass")), 1);
  EXPECT_NEAR(series.at(of_link("link_expected_bytes_per_second")), 49.68e9, 0.01e9);
  EXPECT_NEAR(series.at(of_link("link_bandwidth_bytes_per_second")), 47.20e9, 0.01e9);
  EXPECT_NEAR(series.at(of_link("link_latency_seconds", "")), 4e-6, 1e-8);
  EXPECT_EQ(series.at(of_link("link_last_probe_timestamp_seconds")), 1'800'000'000 - 60);
  EXPECT_NEAR(series.at(of_port("port_bandwidth_ratio", R"(,direction="transmit")")), 0.95, 0.001);
  EXPECT_EQ(series.at(of_port("probes_total")), 1);
}

TEST_F(Metrics, OneLowReadingIsCountedButIsNoVerdict) {
  measure("n2", 0.5);
  EXPECT_EQ(scrape().at(of_port("probe_failures_total", R"(,reason="slow")")), 1);
  EXPECT_THAT(scrape("link_pass"), IsEmpty());
  EXPECT_THAT(scrape("port_fault"), IsEmpty());
}

TEST_F(Metrics, SkipLeavesTheLastVerdictStanding) {
  measure("n2");
  const auto before = scrape("link_");
  for (const auto& result :
       missed_meeting({.initiator = "n1", .responder = "n2"}, self.view(), {Reason::peer_away}))
    self.node.observe(result, Role::initiator, self.now);
  EXPECT_EQ(scrape("link_"), before);
  EXPECT_EQ(scrape().at(of_port("probes_skipped_total", R"(,reason="peer_away")")), 1);
}

TEST_F(Metrics, PeersDeadPortFailsTheLinkAndRaisesNoAlertHere) {
  TestNode peer("n2", "probe: {quiet_period: 0}");
  measure(peer);
  pull_cable(peer.ports[0]);
  self.node.observe(self.plan(peer.scan()).front().result(), Role::initiator, self.now);
  const auto series = scrape();
  EXPECT_EQ(series.at(of_link("link_pass")), 0);
  EXPECT_EQ(
      series.at(of_link("link_fault", R"(,operation="write",memory="host",reason="port_down",blame="peer")")),
      1);
  EXPECT_THAT(scrape("port_fault"), IsEmpty());
}

TEST_F(Metrics, LoopbackIsNoLinkAndNoCoverage) {
  measure(self);
  EXPECT_EQ(scrape().at(of_port("loopback_pass")), 1);
  EXPECT_THAT(scrape("link_"), IsEmpty());
  EXPECT_THAT(scrape("port_last_bandwidth"), IsEmpty());
}

TEST_F(Metrics, VanishedDeviceIsDownAndKeepsNoStaleValues) {
  self.scan().ports.erase(self.ports.begin());
  self.scan();
  const auto series = scrape();
  EXPECT_EQ(series.at(of_port("port_up")), 0);
  EXPECT_FALSE(series.contains(of_port("port_rate_bytes_per_second")));
  EXPECT_THAT(scrape("port_fault"),
              ElementsAre(Pair(of_port("port_fault", R"(,reason="port_missing",direction="both")"), 1)));
}

TEST_F(Metrics, PortThatIsNotProbedSaysWhyAndKeepsItsState) {
  self.ports[0].port.transport = Transport::efa;
  self.scan();
  EXPECT_THAT(scrape("port_not_probed"),
              ElementsAre(Pair(of_port("port_not_probed", R"(,reason="unsupported")"), 1)));
  EXPECT_EQ(scrape().at(of_port("port_up")), 1);
}

TEST_F(Metrics, SaturatedCounterIsFlagged) {
  Counters counters;
  counters[Counter::link_downs] = CounterValue{255, true};
  counters[Counter::symbol_errors] = CounterValue{3};
  self.scan().node.sample_counters({"mlx5_0"}, counters, self.now);
  const Series expected{{of_port("port_events_total", R"(,event="link_downs")"), 255},
                        {of_port("port_events_total", R"(,event="symbol_errors")"), 3},
                        {of_port("port_events_saturated", R"(,event="link_downs")"), 1},
                        {of_port("port_events_saturated", R"(,event="symbol_errors")"), 0}};
  EXPECT_EQ(scrape("port_events"), expected);
}

TEST_F(Metrics, HostileTextCannotLeaveItsLabel) {
  overview.why_no_ports = "a\"} 1\nb\\\xff";
  EXPECT_THAT(scrape("no_ports_info"),
              ElementsAre(Pair(testing::MatchesRegex(R"(no_ports_info\{reason="a\\"\} 1.b\\\\."\})"), 1)));
  self.ports[0].port.firmware = self.ports[0].port.id.device = overview.why_no_ports;
  measure("n2");
  EXPECT_EQ(scrape("link_pass").size(), 2);
}

TEST_F(Metrics, SeveralOperationsShareOneLatency) {
  join("n[1-4]", "[write, read, send]");
  measure("n2");
  EXPECT_EQ(scrape("link_latency").size(), 2);
  EXPECT_EQ(scrape("link_pass").size(), 2) << "READ and SEND have not had their turn";
}

TEST_F(Metrics, PeersThatGiveOneLabelKeepSeparateSeries) {
  join("n1,n2,192.0.2.[1-3]");
  for (const auto& [address, label] :
       {std::pair("192.0.2.1", "pod"), {"192.0.2.2", "pod"}, {"192.0.2.3", "n2"}}) {
    measure(address);
    self.node.met({.name = address, .label = label}, self.now);
  }
  measure("n2");
  EXPECT_EQ(scrape("link_pass").size(), 4 * 2);
  EXPECT_EQ(scrape(R"(link_pass{device="mlx5_0",port="1",rail="0",peer="pod")").size(), 1);
}

TEST_F(Metrics, DepartedPeerAndDeselectedPortLoseTheirSeries) {
  measure("n2");
  measure("n4");
  EXPECT_EQ(scrape("link_pass").size(), 4);
  join("n[1-3]");
  EXPECT_EQ(scrape("link_pass").size(), 2);
  self.configure("peers: n[1-3]\nports: {select: mlx5_0}");
  EXPECT_THAT(scrape("link_pass"), ElementsAre(Pair(of_link("link_pass"), 1)));
}

TEST_F(Metrics, LargeClusterExportsAFewStablePeers) {
  join("n[1-65]");
  for (int peer = 2; peer <= 65; ++peer) measure(fmt::format("n{}", peer));
  EXPECT_EQ(scrape("link_pass").size(), 3 * 2);
  EXPECT_EQ(scrape().at(of_port("probes_total")), 64);
  join("n[1-64]");
  EXPECT_EQ(scrape("link_pass").size(), 63 * 2);
}

}  // namespace
}  // namespace fabricprobe
