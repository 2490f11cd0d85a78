#include "exporter/host/ports/scanner.hpp"

#include <gmock/gmock.h>

#include "tests/support/fake_sysfs.hpp"
#include "tests/support/printing.hpp"

namespace fabricprobe {
namespace {

// No real device has these names, so verbs finds none of them on any machine.
class Scanning : public testing::Test {
 protected:
  using Depth = Scanner::Depth;

  FakeNic add_nic() const { return fake.add_nic("madeup0", {.pci_address = "0000:18:00.0"}); }
  Scanner::News scan(Depth depth = Depth::state) {
    scanner.scan({config, std::exchange(scanned, true) ? depth : Depth::tables});
    return scanner.take_news();
  }
  PortList list(Depth depth = Depth::state) {
    const auto inventory = scan(depth).inventory;
    if (!inventory) throw std::runtime_error("nothing has changed");
    return inventory->list;
  }

  FakeSysfs fake;
  PortsConfig config;
  Scanner scanner{fake.root()};
  bool scanned = false;
};

TEST_F(Scanning, NodeWithoutRdmaSaysWhy) {
  EXPECT_THAT(scan().inventory->why_no_ports("/sys"),
              testing::HasSubstr("no RDMA device in /sys/class/infiniband"));
}

TEST_F(Scanning, DeviceThatVerbsCannotOpenIsLocalSetupAndStillWatched) {
  add_nic();
  const auto inventory = *scan().inventory;
  const auto& report = inventory.list.selected.at(0);
  ASSERT_EQ(reason_of(report.setup), "local_setup");
  EXPECT_THAT(report.setup->detail, testing::ContainsRegex("in sysfs but not in verbs.*provider"));
  EXPECT_EQ(report.port.rate, Rate::gigabits(400));
  EXPECT_EQ(inventory.why_no_ports("/sys"), "");
}

TEST_F(Scanning, NothingIsReportedWhileNothingChanges) {
  add_nic();
  scan();
  for (const auto depth : {Depth::state, Depth::details}) EXPECT_FALSE(scan(depth).inventory);
}

TEST_F(Scanning, CheapestScanSeesAPortGoDownVanishAndReturn) {
  const auto nic = add_nic();
  scan();
  nic.take_down();
  EXPECT_EQ(list().selected.at(0).port.status.state, PortState::down);
  FakeFolder{fake.root()}.remove("class/infiniband/madeup0");
  EXPECT_TRUE(list().selected.empty());
  add_nic();
  EXPECT_EQ(list().selected.at(0).port.status.state, PortState::active);
}

TEST_F(Scanning, CheapestScanSeesADeviceWhosePortsAppearAfterIt) {
  scan();
  std::filesystem::create_directories(fake.root() / "class/infiniband/madeup0");
  EXPECT_TRUE(list().selected.empty());
  FakeFolder{fake.root()}.remove("class/infiniband/madeup0");
  add_nic();
  EXPECT_EQ(list().selected.size(), 1);
}

TEST_F(Scanning, DetailedScanSeesAPortRetrain) {
  const auto nic = add_nic();
  scan();
  nic.port.set("rate", "200 Gb/sec (2X NDR)");
  EXPECT_EQ(list(Depth::details).selected.at(0).port.rate, Rate::gigabits(200));
}

TEST_F(Scanning, TrafficIsSampledAlwaysAndCountersOnlyInDetail) {
  add_nic()
      .port.set("counters/port_xmit_data", "10")
      .set("counters/port_rcv_data", "20")
      .set("counters/link_downed", "2");
  EXPECT_EQ(scan(Depth::details).samples.at(0).counters.value()[Counter::link_downs].value().value, 2);
  const auto sample = scan().samples.at(0);
  EXPECT_EQ(sample.traffic, (Traffic{40, 80}));
  EXPECT_FALSE(sample.counters);
}

TEST_F(Scanning, PhysicalLayerIsReadOnlyOnRequestAndNotOfADeviceThatHangs) {
  add_nic().pci.set("aer_dev_fatal", "TOTAL_ERR_FATAL 2");
  EXPECT_TRUE(scan().physical_samples.empty());
  const auto read = [this] {
    scanner.scan({.config = config, .with_physical = true});
    return scanner.take_news().physical_samples;
  };
  EXPECT_EQ(read().at(0).counters.events.at(Counter::pcie_fatal), 2);
  const auto call = scanner.calls().begin("madeup0", "a call", 0s);
  EXPECT_TRUE(read().empty());
}

TEST_F(Scanning, PortThatIsLeftOutIsNotSampled) {
  add_nic();
  config.select = Selector::parse("^madeup").value();
  const auto result = scan();
  EXPECT_TRUE(result.samples.empty());
  EXPECT_EQ(result.inventory->list.left_out.size(), 1);
  EXPECT_THAT(result.inventory->why_no_ports("/sys"), testing::HasSubstr("left out"));
}

}  // namespace
}  // namespace fabricprobe
