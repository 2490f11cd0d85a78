#include "probe/hardware/sysfs.hpp"

#include "probe/hardware/attributes.hpp"
#include "tests/unit/hardware/fixture.hpp"

namespace fabricprobe {
namespace {

TEST(Attributes, StatesAreReadByNameOrNumber) {
  for (const char* text : {"4: ACTIVE", "ACTIVE", "4", "4: ACTIVE ()", "4: Up", "5: ACTIVE_DEFER"}) {
    EXPECT_EQ(parse_port_state(text), PortState::active) << text;
  }
  for (const char* text : {"5: LinkUp", "LINK_UP", "5"}) {
    EXPECT_EQ(parse_physical_state(text), PhysicalState::link_up) << text;
  }
  for (const char* text : {"", "0: NOP", "9: <unknown>", "-1", "up?"}) {
    EXPECT_FALSE(parse_port_state(text) || parse_physical_state(text)) << text;
  }
}

TEST(Attributes, RateIsFractionalAndFreeOfASuffix) {
  struct Case {
    const char* text;
    double gigabits;  // 0 for unknown, as with the lanes
    int lanes;
  };
  for (const auto& [text, gigabits, lanes] : std::initializer_list<Case>{
           {"2.5 Gb/sec (1X SDR)", 2.5, 1},
           {"10 Gb/sec (4X)", 10, 4},
           {"100 Gb/sec (2X HDR)", 100, 2},
           {"120 Gb/sec (12X QDR)", 120, 12},
           {"800 Gb/sec (4X XDR)", 800, 4},
           {"400 Gb/sec", 400, 0},
           {"0 GB/sec", 0, 0},
           {"-5 Gb/sec (X)", 0, 0},
           {"99999999999999999999 Gb/sec", 0, 0},
           {"invalid", 0, 0},
       }) {
    EXPECT_EQ(parse_port_rate(text), gigabits > 0 ? std::optional(Rate::gigabits(gigabits)) : std::nullopt);
    EXPECT_EQ(parse_lanes(text).value_or(0), lanes) << text;
  }
}

TEST(Attributes, TransportComesFromNodeTypeAndDriver) {
  EXPECT_EQ(parse_transport("1: CA", "mlx5_core"), Transport::rc);
  EXPECT_EQ(parse_transport("", ""), Transport::rc);
  EXPECT_EQ(parse_transport("4: RNIC", "ice"), Transport::iwarp);
  EXPECT_EQ(parse_transport("0: <unknown>", "efa"), Transport::efa);
  EXPECT_EQ(parse_transport("7: unspecified", ""), Transport::efa);
  EXPECT_EQ(parse_transport("7: unspecified", "novel"), Transport::other);
  EXPECT_EQ(parse_transport("6: usNIC UDP", "enic"), Transport::other);
}

using Describe = FakeNode;

TEST_F(Describe, GivesAllThatSysfsSays) {
  const auto nic = add_infiniband();
  nic.device.set("fw_ver", "28.39.1002");
  nic.port.set("lid", "0x1f");
  nic.pci.set("numa_node", "1").set("net/ib0/dev_port", "0");
  EXPECT_EQ(describe(), (Port{.id = {"nic0", 1},
                              .status = {PortState::active, PhysicalState::link_up},
                              .link_layer = LinkLayer::infiniband,
                              .rate = Rate::gigabits(400),
                              .lanes = 4,
                              .lid = 31,
                              .model = "MT_0000000838",
                              .firmware = "28.39.1002",
                              .guid = "0002:c903:0000:0001",
                              .netdev = "ib0",
                              .pci_address = "0000:18:00.0",
                              .numa_node = 1}));
}

TEST_F(Describe, NodeWithoutRdmaHasNoPortsAndNoErrors) {
  EXPECT_TRUE(sysfs.devices().empty());
  EXPECT_EQ(describe(), (Port{.id = {"nic0", 1}}));
  EXPECT_EQ(sysfs.read_errors(), 0);
}

TEST_F(Describe, SkipsDanglingLinksAndStrayFiles) {
  add_infiniband().device.set("ports/notes", "");
  const FakeFolder devices{fake.root() / "class/infiniband"};
  devices.link("gone0", devices / "nowhere").link("loop0", devices / "loop0").set("stray", "");
  std::vector<PortId> ids;
  for (const auto& device : sysfs.devices())
    std::ranges::copy(sysfs.ports_of(device), std::back_inserter(ids));
  EXPECT_EQ(ids, (std::vector<PortId>{{"nic0", 1}}));
}

TEST_F(Describe, MakesEveryStringPrintable) {
  fake.add_nic("n\xff").device.set("fw_ver", "1.\x01\n2");
  const auto port = sysfs.describe(sysfs.ports_of(sysfs.devices().at(0)).at(0));
  EXPECT_EQ(port.id.device, "n?");
  EXPECT_EQ(port.firmware, "1.??2");
}

TEST_F(Describe, PortThatIsNotActiveHasNoRateButMayHoldItsLid) {
  const auto nic = add_infiniband();
  nic.port.set("lid", "0x1f");
  nic.take_down();
  const auto port = describe();
  EXPECT_EQ(port.status, (PortStatus{PortState::down, PhysicalState::polling}));
  EXPECT_FALSE(port.rate || port.lanes);
  EXPECT_EQ(port.lid, 0x1f);
}

TEST_F(Describe, NetdevsSpeedCorrectsTheRateOfAnOlderKernel) {
  const auto nic = add_roce();
  nic.port.set("rate", "100 Gb/sec (4X EDR)");
  fake.netdev("eth0").link("device", nic.pci);
  nic.pci.set("net/eth0/speed", "200000");
  EXPECT_EQ(describe().rate, Rate::gigabits(200));
  EXPECT_FALSE(describe().netdev_is_lent);
  nic.pci.remove("net/eth0");
  fake.netdev("").remove("eth0");
  EXPECT_TRUE(describe().netdev_is_lent);
}

TEST_F(Describe, BridgeFarBelowTheCardIsMadeUpAndSetsNoBar) {
  const auto nic = add_infiniband();
  nic.pci.set("max_link_speed", "32.0 GT/s PCIe").set("max_link_width", "16");
  nic.bridge.set("max_link_speed", "8.0 GT/s PCIe").set("max_link_width", "16");
  EXPECT_EQ(describe().pcie_capable, (PcieLink{8, 16}));
  nic.bridge.set("max_link_speed", "2.5 GT/s PCIe").set("max_link_width", "1");
  EXPECT_FALSE(describe().pcie_capable);
}

TEST_F(Describe, VirtualFunctionIsHiddenOnlyIfSomeoneElseHasIt) {
  const auto nic = add_infiniband();
  nic.pci.set("sriov_numvfs", "1").set("virtfn0/class", "0x020700");
  EXPECT_EQ(describe().hidden_functions, HiddenFunctions::none);
  nic.pci.link("virtfn0/driver", nic.bridge / "mlx5_core");
  EXPECT_EQ(describe().hidden_functions, HiddenFunctions::in_pods);
  nic.pci.set("virtfn0/infiniband/nic0/node_type", "1: CA");
  EXPECT_EQ(describe().hidden_functions, HiddenFunctions::none);
  nic.pci.link("virtfn0/driver", nic.bridge / "vfio-pci");
  EXPECT_EQ(describe().hidden_functions, HiddenFunctions::in_virtual_machines);
}

TEST_F(Describe, BytesAreFoundUnderAnUnknownDriversNamesAndTcpApart) {
  const auto nic = add_roce();
  nic.set_gid(0, "::ffff:192.0.2.1", "RoCE v2", "eth0");
  nic.port.set("hw_counters/hw_tx_bytes_cnt", "5")
      .set("hw_counters/hw_rx_bytes_cnt", "7")
      .set("hw_counters/hw_tx_packets_cnt", "1");
  fake.netdev("eth0").set("statistics/tx_bytes", "11").set("statistics/rx_bytes", "13");
  EXPECT_EQ(sysfs.traffic(describe()), (Traffic{5, 7, 11, 13}));
}

TEST_F(Describe, EmptyCageIsNoErrorAndGetsItsRateOnceCabled) {
  const auto nic = add_infiniband();
  nic.take_down();
  nic.port.make_unreadable("rate");
  describe();
  nic.port.set("state", "4: ACTIVE").set("rate", "100 Gb/sec (4X EDR)");
  EXPECT_EQ(describe().rate, Rate::gigabits(100));
  EXPECT_EQ(sysfs.read_errors(), 0);
}

TEST_F(Describe, FailingRateOfAnActivePortIsLeftAloneUntilTheLinkRetrains) {
  const auto nic = add_infiniband();
  nic.port.make_unreadable("rate");
  describe();
  EXPECT_FALSE(describe().rate);
  EXPECT_EQ(sysfs.read_errors(), 1);

  nic.take_down();
  describe();
  nic.port.set("state", "4: ACTIVE").set("rate", "100 Gb/sec (4X EDR)");
  EXPECT_EQ(describe().rate, Rate::gigabits(100));
}

TEST_F(Describe, StateIsNeverBackedOff) {
  const auto nic = add_infiniband();
  nic.port.make_unreadable("state");
  EXPECT_EQ(sysfs.status({"nic0", 1}), (PortStatus{.physical_state = PhysicalState::link_up}));
  nic.port.set("state", "4: ACTIVE");
  EXPECT_TRUE(sysfs.status({"nic0", 1}).active());
  EXPECT_EQ(sysfs.read_errors(), 1);
}

TEST_F(Describe, ModelFallsBackStepByStep) {
  const auto nic = add_roce();
  nic.device.remove("board_id").set("hca_type", "MT4129");
  nic.pci.set("vendor", "0x8086").set("device", "0x159b").link("driver", nic.bridge / "drivers/ice");
  EXPECT_EQ(describe().model, "MT4129");
  nic.device.remove("hca_type");
  EXPECT_EQ(describe().model, "8086:159b");
  nic.pci.remove("vendor");
  EXPECT_EQ(describe().model, "ice");
}

class Pci : public FakeNode {
 protected:
  static void set_link(const FakeFolder& folder, const std::string& which, const char* speed,
                       const char* width) {
    folder.set(which + "_link_speed", speed).set(which + "_link_width", width);
  }
  void SetUp() override {
    set_link(nic.pci, "current", "8.0 GT/s PCIe", "8");
    set_link(nic.pci, "max", "32.0 GT/s PCIe", "8");
    set_link(nic.bridge, "max", "16 GT/s", "16");
  }

  FakeNic nic = add_infiniband();
};

TEST_F(Pci, CapableIsTheLowerOfCardAndSlot) {
  EXPECT_EQ(describe().pcie, (PcieLink{8, 8}));
  EXPECT_EQ(describe().pcie_capable, (PcieLink{16, 8}));
}

TEST_F(Pci, MeaninglessValuesAreUnknown) {
  nic.pci.set("numa_node", "-1");
  EXPECT_FALSE(describe().numa_node);
  for (const auto& [speed, width] : {std::pair("Unknown", "16"), {"8.0 GT/s", "0"}, {"8.0 GT/s", "255"}}) {
    set_link(nic.pci, "current", speed, width);
    EXPECT_FALSE(describe().pcie) << speed << " x" << width;
  }
}

TEST_F(Pci, OnlyARealBridgeVouchesForTheSlot) {
  for (const auto& [speed, width] : {std::pair("", ""), {"16.0 GT/s", "32"}, {"2.5 GT/s", "1"}}) {
    set_link(nic.bridge, "max", speed, width);
    EXPECT_FALSE(describe().pcie_capable) << speed << " x" << width;
  }
  set_link(nic.bridge.set("vendor", "0x1b36"), "max", "32.0 GT/s", "16");
  EXPECT_FALSE(describe().pcie_capable);
}

TEST_F(Pci, ASwitchsUplinkCountsIfItHoldsTheCardBack) {
  const auto root = nic.bridge / "0000:10:01.0";
  const auto uplink = root / "0000:11:00.0";
  const auto card = uplink / "0000:12:00.0" / "0000:13:00.0";
  for (const auto& folder : {root, uplink, uplink / "0000:12:00.0", card}) {
    for (const auto* which : {"current", "max"}) set_link(folder, which, "32.0 GT/s", "16");
  }
  nic.device.link("device", card);
  set_link(uplink, "current", "32.0 GT/s", "8");
  EXPECT_EQ(describe().pcie, (PcieLink{32, 8}));
  EXPECT_EQ(describe().pcie_capable, (PcieLink{32, 16}));
  set_link(root, "max", "32.0 GT/s", "8");
  EXPECT_EQ(describe().pcie_capable, (PcieLink{32, 8}));
  for (const auto* which : {"current", "max"}) set_link(uplink, which, "2.5 GT/s", "1");
  EXPECT_EQ(describe().pcie, (PcieLink{32, 16}));
}

TEST_F(Pci, EnabledVirtualFunctionsAreSeen) {
  nic.pci.set("sriov_numvfs", "0");
  EXPECT_EQ(describe().hidden_functions, HiddenFunctions::none);
  nic.pci.set("sriov_numvfs", "8");
  EXPECT_EQ(describe().hidden_functions, HiddenFunctions::in_virtual_machines);
}

TEST_F(Pci, VirtualFunctionHasNoLink) {
  nic.pci.link("physfn", nic.bridge / "0000:17:00.0");
  const auto port = describe();
  EXPECT_TRUE(port.virtual_function);
  EXPECT_FALSE(port.pcie || port.pcie_capable);
}

TEST_F(Pci, SubfunctionTakesTheAddressAboveIt) {
  nic.device.link("device", (nic.pci / "mlx5_core.sf.2").set("sfnum", "2"));
  EXPECT_EQ(describe().pci_address, "0000:18:00.0");
}

TEST_F(Pci, CopyWithoutLinksStillGivesTheAddress) {
  fake.add_nic("copy0").device.set("device/uevent", "DRIVER=x\nPCI_SLOT_NAME=0000:3b:00.1");
  EXPECT_EQ(sysfs.describe({"copy0", 1}).pci_address, "0000:3b:00.1");
}

}  // namespace
}  // namespace fabricprobe
