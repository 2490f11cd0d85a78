#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "tests/unit/hardware/fixture.hpp"

namespace fabricprobe {
namespace {

class PortCounters : public FakeNode {
 protected:
  void SetUp() override {
    spdlog::default_logger()->sinks().push_back(std::make_shared<spdlog::sinks::ostream_sink_mt>(log_));
  }
  void TearDown() override { spdlog::default_logger()->sinks().pop_back(); }

  auto lines_logged() const { return std::ranges::count(log_.str(), '\n'); }
  Counters counters() { return sysfs.counters(describe()); }
  std::optional<Traffic> traffic() { return sysfs.traffic(describe()); }

 private:
  std::ostringstream log_;
};

TEST_F(PortCounters, HaveOneNameWhateverTheDriver) {
  const auto nic = add_roce();
  for (const auto& [file, counter] : {std::pair("counters/link_downed", Counter::link_downs),
                                      {"hw_counters/link_downed", Counter::link_downs},
                                      {"hw_counters/packet_seq_err", Counter::sequence_errors},
                                      {"hw_counters/seq_err_naks_rcvd", Counter::sequence_errors},
                                      {"hw_counters/rcvd_seq_err", Counter::sequence_errors},
                                      {"hw_counters/out_of_sequence", Counter::out_of_sequence},
                                      {"hw_counters/oos_drop_count", Counter::out_of_sequence},
                                      {"hw_counters/resp_rx_outouf_seq", Counter::out_of_sequence},
                                      {"hw_counters/out_of_seq_request", Counter::out_of_sequence},
                                      {"hw_counters/retrans_timeout_events", Counter::ack_timeouts},
                                      {"hw_counters/cnpHandled", Counter::congestion_notifications}}) {
    nic.port.set(file, "7").set("hw_counters/Rx Words, VL0", "1");
    Counters expected;
    expected[counter] = CounterValue{7};
    EXPECT_EQ(counters(), expected) << file;
    nic.port.remove(file);
  }
}

TEST_F(PortCounters, AreSaturatedAtTheCeilingOfTheirWidth) {
  add_infiniband()
      .port.set("counters/link_downed", "255")
      .set("counters/local_link_integrity_errors", "15")
      .set("counters/port_xmit_discards", "65535")
      .set("counters/port_xmit_wait", "4294967295")
      .set("counters/symbol_error", "255")
      .set("hw_counters/packet_seq_err", "65535");
  std::vector<std::string_view> saturated;
  const auto values = counters();
  for (const Counter counter : values_of<Counter>()) {
    if (values[counter] && values[counter]->saturated) saturated.push_back(name_of(counter));
  }
  EXPECT_EQ(saturated, (std::vector<std::string_view>{"link_integrity_errors", "link_downs",
                                                      "transmit_discards", "transmit_wait"}));
}

TEST_F(PortCounters, FailingFileLosesOnlyItsValueAndIsLeftAlone) {
  add_infiniband().port.make_unreadable("counters/symbol_error").set("counters/link_downed", "3");
  EXPECT_FALSE(counters()[Counter::symbol_errors]);
  EXPECT_EQ(counters()[Counter::link_downs], CounterValue{3});
  EXPECT_EQ(sysfs.read_errors(), 1);
  EXPECT_EQ(lines_logged(), 1);
}

TEST_F(PortCounters, FailingFileIsTriedAgainLaterAndLoggedOnce) {
  const auto port = add_infiniband().port.make_unreadable("value");
  SysfsFiles files(0s);
  files.counter(port.path / "value");
  files.counter(port.path / "value");
  port.set("value", "5");
  EXPECT_EQ(files.counter(port.path / "value"), 5);
  EXPECT_EQ(files.errors(), 2);
  EXPECT_EQ(lines_logged(), 1);
}

TEST_F(PortCounters, TextInPlaceOfANumberIsAbsent) {
  add_roce().port.set("counters/symbol_error", "N/A (no PMA)");
  counters();
  EXPECT_EQ(counters(), Counters{});
  EXPECT_EQ(lines_logged(), 1);
}

TEST_F(PortCounters, DeviceThatVanishesAndReturnsIsReadAgain) {
  const auto nic = add_infiniband();
  nic.port.set("counters/link_downed", "3");
  const auto port = describe();
  EXPECT_TRUE(sysfs.counters(port)[Counter::link_downs]);
  nic.pci.remove("infiniband");
  EXPECT_EQ(sysfs.counters(port), Counters{});
  add_infiniband().port.set("hw_counters/link_downed", "0");
  EXPECT_EQ(counters()[Counter::link_downs], CounterValue{0});
  EXPECT_EQ(sysfs.read_errors(), 0);
}

TEST_F(PortCounters, DataWordsAreFourBytesOnAnyNumberOfLanes) {
  const auto port =
      add_infiniband().port.set("counters/port_xmit_data", "10").set("counters/port_rcv_data", "20");
  for (const char* rate : {"25 Gb/sec (1X EDR)", "100 Gb/sec (2X HDR)", "400 Gb/sec (4X NDR)"}) {
    port.set("rate", rate);
    EXPECT_EQ(traffic(), (Traffic{40, 80})) << rate;
  }
}

TEST_F(PortCounters, SaturatedDataCounterIsNoSourceOfTraffic) {
  const auto port = add_infiniband().port;
  port.set("counters/port_xmit_data", "4294967296").set("counters/port_rcv_data", "1");
  EXPECT_TRUE(traffic());
  port.set("counters/port_xmit_data", "4294967295");
  EXPECT_FALSE(traffic());
  port.set("counters_ext/port_xmit_data_64", "5000000000").set("counters_ext/port_rcv_data_64", "2");
  EXPECT_EQ(traffic(), (Traffic{20'000'000'000, 8}));
}

TEST_F(PortCounters, ByteCountersAreNotMultiplied) {
  const auto folder = add_roce().port / "hw_counters";
  folder.set("ip4OutOctets", "1").set("ip6OutOctets", "2").set("ip4InOctets", "3").set("ip6InOctets", "4");
  EXPECT_EQ(traffic(), (Traffic{3, 7}));
  folder.set("tx_bytes", "10").set("rx_bytes", "20");
  EXPECT_EQ(traffic(), (Traffic{10, 20}));
}

TEST_F(PortCounters, NetdevStatisticsServeOnlySoftwareDevices) {
  fake.netdev("eth0").set("statistics/tx_bytes", "10").set("statistics/rx_bytes", "20");
  add_roce().set_gid(0, "fe80::1", "RoCE v2", "eth0");
  fake.add_nic("rxe0", {.link_layer = "Ethernet"}).device.set("parent", "eth0");
  EXPECT_FALSE(traffic());
  EXPECT_EQ(sysfs.traffic(sysfs.describe({"rxe0", 1})), (Traffic{10, 20}));
}

TEST_F(PortCounters, ManagementFunctionIsNeverAsked) {
  const auto nic = add_infiniband();
  nic.pci.set("vpd", "\x82 ConnectX-7 V2 SMDL=SW_MNG");
  nic.port.make_unreadable("counters/symbol_error")
      .set("hw_counters/tx_bytes", "1")
      .set("hw_counters/rx_bytes", "1");
  EXPECT_EQ(counters(), Counters{});
  EXPECT_FALSE(traffic());
  EXPECT_EQ(sysfs.read_errors(), 0);
}

}  // namespace
}  // namespace fabricprobe
