#include "tests/unit/hardware/fixture.hpp"

namespace fabricprobe {
namespace {

using Netdev = FakeNode;

TEST_F(Netdev, MtuLeavesRoomForRoceHeaders) {
  add_roce().set_gid(0, "fe80::1", "RoCE v2", "eth0");
  for (const auto& [netdev, rdma] :
       {std::pair("9000", 4096), {"4192", 4096}, {"4191", 2048}, {"1500", 1024}}) {
    fake.netdev("eth0").set("mtu", netdev);
    EXPECT_EQ(describe().mtu, rdma) << netdev;
  }
  fake.netdev("eth0").remove("mtu");
  EXPECT_FALSE(describe().mtu);
}

TEST_F(Netdev, IpoibMtuIsNotTheRdmaMtu) {
  add_infiniband().pci.set("net/ib0/dev_port", "0");
  fake.netdev("ib0").set("mtu", "2044");
  EXPECT_FALSE(describe().mtu);
}

TEST_F(Netdev, EachPortOfACardFindsItsOwn) {
  add_infiniband().pci.set("net/ib0/dev_port", "1").set("net/ib1/dev_id", "0x0");
  EXPECT_EQ(describe().netdev, "ib1");
  EXPECT_EQ(sysfs.describe({"nic0", 2}).netdev, "ib0");
}

class Bond : public FakeNode {
 protected:
  void SetUp() override {
    nic.set_gid(0, "fe80::1", "RoCE v2", "bond0");
    bond.set("bonding/mode", "802.3ad 4").set("bonding/slaves", "eth0 eth1");
    fake.netdev("eth0").set("bonding_slave/mii_status", "up").link("device", nic.pci);
    second.set("operstate", "up");
  }
  std::string summary() {
    const auto port = describe();
    return fmt::format("{}, {} of {}", port.rate ? to_string(*port.rate) : "no rate", port.bond_members_up,
                       port.bond_members);
  }

  FakeNic nic = add_roce();
  FakeFolder bond = fake.netdev("bond0");
  FakeFolder second = fake.netdev("eth1");
};

TEST_F(Bond, RateIsTheSumOfItsMembers) {
  EXPECT_EQ(summary(), "400 Gb/s, 2 of 2");
  second.set("speed", "100000");
  EXPECT_EQ(summary(), "300 Gb/s, 2 of 2");
  nic.take_down();
  EXPECT_EQ(summary(), "no rate, 2 of 2");
}

TEST_F(Bond, MemberThatIsDownOrNotAggregatedAddsNothing) {
  second.set("bonding_slave/mii_status", "down");
  EXPECT_EQ(summary(), "200 Gb/s, 1 of 2");
  second.set("bonding_slave/mii_status", "up").set("bonding_slave/state", "backup");
  EXPECT_EQ(summary(), "200 Gb/s, 1 of 2");
}

TEST_F(Bond, IsFoundUnderAVlan) {
  nic.set_gid(0, "fe80::1", "RoCE v2", "eth0");
  nic.set_gid(3, "::ffff:10.1.0.1", "RoCE v2", "bond0.100");
  fake.netdev("bond0.100").link("lower_bond0", bond);
  EXPECT_EQ(summary(), "400 Gb/s, 2 of 2");
}

TEST_F(Bond, ActiveBackupCountsAsOneMember) {
  bond.set("bonding/mode", "active-backup 1");
  EXPECT_EQ(summary(), "200 Gb/s, 1 of 1");
}

TEST_F(Bond, MemberWithItsOwnRdmaDeviceIsNotAdded) {
  second.link("device", fake.add_nic("nic1", {.pci_address = "0000:18:00.1"}).pci);
  EXPECT_EQ(summary(), "200 Gb/s, 1 of 1");
}

}  // namespace
}  // namespace fabricprobe
