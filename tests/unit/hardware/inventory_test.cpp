#include "probe/hardware/inventory.hpp"

#include "tests/unit/hardware/fixture.hpp"

namespace fabricprobe {
namespace {

class PortInventory : public FakeNode {
 protected:
  // Each is on the PCI bus after the one before.
  FakeNic add(const std::string& name, FakeNicOptions options = {}) {
    options.pci_address = fmt::format("0000:{:02x}:00.0", ++bus_);
    return fake.add_nic(name, options);
  }
  FakeNic add_ethernet(const std::string& name, int gigabits, const std::string& model) {
    return add(name, {.link_layer = "Ethernet", .rate = fmt::format("{} Gb/sec", gigabits), .model = model});
  }
  static void make_virtual(const FakeNic& nic, const std::string& physical_function) {
    nic.pci.link("physfn", FakeFolder{nic.bridge.path.parent_path()} / ("bridge-to-" + physical_function) /
                               physical_function);
  }

  std::vector<FoundPort> find_ports(std::string_view select_text = "") {
    const auto select = Selector::parse(select_text).value();
    std::vector<FoundPort> ports;
    for (const auto& device : sysfs.devices())
      std::ranges::move(examine_device(sysfs, device, select), std::back_inserter(ports));
    arrange_ports(ports, sysfs, select);
    return ports;
  }

  // The devices in order, each with the reason if it is left out.
  std::string found(std::string_view select = "") {
    std::string text;
    for (const auto& [port, left_out, parent] : find_ports(select)) {
      text += (text.empty() ? "" : " ") + port.id.device;
      if (left_out) text += fmt::format("({})", name_of(*left_out));
    }
    return text;
  }

 private:
  int bus_ = 0;
};

TEST_F(PortInventory, OrdersByPciAddressThenIpAddressThenName) {
  add("mlx5_9");
  add("mlx5_2");
  fake.add_nic("vmd0", {.pci_address = "10000:01:00.0"});
  fake.add_nic("rxe10");
  fake.add_nic("rxe2");
  fake.add_nic("rxe3").set_gid(1, "::ffff:10.10.0.1", "RoCE v2", "eth1");
  const auto first = fake.add_nic("rxe4");
  first.set_gid(1, "::ffff:10.9.0.1", "RoCE v2", "eth0");
  EXPECT_EQ(found(), "mlx5_9 mlx5_2 vmd0 rxe4 rxe3 rxe2 rxe10");

  // A port loses its addresses while it is down, but not its place.
  first.port.remove("gids");
  EXPECT_EQ(found(), "mlx5_9 mlx5_2 vmd0 rxe4 rxe3 rxe2 rxe10");
}

TEST_F(PortInventory, ExcludedDeviceIsOnlyLocated) {
  const auto nic = add("mlx5_0");
  nic.device.make_unreadable("node_guid").make_unreadable("board_id");
  nic.port.make_unreadable("state").make_unreadable("link_layer");
  EXPECT_EQ(
      find_ports("^mlx5"),
      (std::vector<FoundPort>{{{.id = {"mlx5_0", 1}, .pci_address = "0000:01:00.0"}, LeftOut::excluded}}));
  EXPECT_EQ(sysfs.read_errors(), 0);
}

TEST_F(PortInventory, VirtualFunctionBesideItsPhysicalOneIsLeftOut) {
  add("mlx5_0");
  make_virtual(add("mlx5_1"), "0000:01:00.0");
  EXPECT_EQ(found(), "mlx5_0 mlx5_1(virtual_function)");
  EXPECT_EQ(found("mlx5"), "mlx5_0 mlx5_1(virtual_function)");
  EXPECT_EQ(found("mlx5_1"), "mlx5_0(excluded) mlx5_1");
}

TEST_F(PortInventory, NvswitchBridgeIsKnownWithoutItsVitalProductData) {
  const auto bridge = fake.add_nic("mlx5_0", {.pci_address = "0000:05:00.0", .rate = "100 Gb/sec (4X EDR)"});
  bridge.pci.set("max_link_speed", "8.0 GT/s PCIe").set("max_link_width", "2");
  bridge.bridge.set("0000:05:00.1/class", "0x020700");
  fake.add_nic("mlx5_4", {.pci_address = "0000:18:00.0"})
      .pci.set("max_link_speed", "32.0 GT/s PCIe")
      .set("max_link_width", "16");
  EXPECT_EQ(found(), "mlx5_0(management) mlx5_4");
}

TEST_F(PortInventory, BondIsComparedByItsMembersRate) {
  const auto bond = add_ethernet("mlx5_bond_0", 200, "front");
  bond.set_gid(0, "::ffff:192.0.2.1", "RoCE v2", "bond0");
  fake.netdev("bond0").set("bonding/slaves", "eth0 eth1");
  for (const auto* member : {"eth0", "eth1"})
    fake.netdev(member).set("operstate", "up").set("speed", "200000");
  add_ethernet("rail0", 400, "fabric");
  EXPECT_EQ(found(), "mlx5_bond_0(front_end) rail0");
}

TEST_F(PortInventory, NicOfTheDefaultRouteIsLeftOutWhereOthersRemain) {
  add_ethernet("mlx5_0", 400, "one").set_gid(0, "::ffff:192.0.2.1", "RoCE v2", "eth0");
  fake.netdev("vlan7").set("lower_eth0/mtu", "9000");
  sysfs.set_default_netdev("vlan7");
  EXPECT_EQ(found(), "mlx5_0");
  add_ethernet("mlx5_1", 400, "one");
  EXPECT_EQ(found(), "mlx5_0 mlx5_1") << "two like ports are one fabric that carries everything";
  add_ethernet("mlx5_2", 400, "one");
  EXPECT_EQ(found(), "mlx5_0(front_end) mlx5_1 mlx5_2");
  EXPECT_EQ(found("mlx5_0,mlx5_1"), "mlx5_0 mlx5_1 mlx5_2(excluded)");
}

TEST_F(PortInventory, FunctionsOnOneSocketShareACableEvenIfOneIsExcluded) {
  const auto on_socket = [&](const std::string& name, const std::string& card, const std::string& socket) {
    const auto nic = add_ethernet(name, 200, "one");
    nic.device.set("sys_image_guid", card);
    nic.pci.set("net/" + name + "/phys_port_name", socket);
  };
  on_socket("a", "0200:0000:0000:0001", "p0");
  on_socket("b", "0200:0000:0000:0001", "p0");
  on_socket("c", "0200:0000:0000:0001", "p1");
  on_socket("d", "0200:0000:0000:0002", "p0");
  make_virtual(add_ethernet("vf", 200, "one"), "0000:02:00.0");
  const auto ports = find_ports("^b");
  std::vector<std::string> names;
  for (const auto& other : others_on_cable(ports.front(), ports)) names.push_back(other.id.device);
  EXPECT_THAT(names, testing::ElementsAre("b", "vf"));
}

TEST_F(PortInventory, VirtualFunctionsOfAPodAreSelectedIfConfigured) {
  const auto without_guid = add("mlx5_5");
  const auto with_address = add_ethernet("mlx5_6", 400, "roce");
  for (const auto& nic : {without_guid, with_address, add("mlx5_7")}) make_virtual(nic, "0000:ff:00.0");
  for (const auto& nic : {without_guid, with_address}) nic.device.set("node_guid", "0000:0000:0000:0000");
  with_address.set_gid(3, "::ffff:10.1.0.1", "RoCE v2", "net1");
  EXPECT_EQ(found(), "mlx5_5(virtual_function) mlx5_6 mlx5_7");
}

TEST_F(PortInventory, ManagementFunctionIsLeftOutAndAskedOnce) {
  const auto nic = add("mlx5_0");
  nic.pci.set("vpd", "SMDL=SW_MNG");
  add("mlx5_1").pci.set("vpd", "MODL=CX755106A");
  EXPECT_EQ(found(), "mlx5_0(management) mlx5_1");
  nic.pci.remove("vpd");
  EXPECT_EQ(found("mlx5"), "mlx5_0(management) mlx5_1");
}

TEST_F(PortInventory, SubnetManagementDeviceIsLeftOut) {
  add("mlx5_0");
  add("smi0");
  EXPECT_EQ(found(), "mlx5_0 smi0(management)");
}

TEST_F(PortInventory, SlowerEthernetNicOfAnotherKindIsFrontEnd) {
  add("ib0");
  add("ib1").take_down();
  add_ethernet("eth0", 40, "other");
  add_ethernet("eth1", 40, "other").take_down();
  EXPECT_EQ(found(), "ib0 ib1 eth0(front_end) eth1(front_end)");
  EXPECT_EQ(found("ib,eth0,eth"), "ib0 ib1 eth0 eth1(front_end)");
}

TEST_F(PortInventory, FabricPortThatIsSlowOrDownStays) {
  add_ethernet("roce0", 400, "fabric");
  add_ethernet("roce1", 400, "fabric");
  add_ethernet("roce2", 100, "fabric");
  add_ethernet("roce3", 400, "fabric").take_down();
  add("ib0", {.rate = "100 Gb/sec (4X EDR)", .model = "storage"});
  EXPECT_EQ(found(), "roce0 roce1 roce2 roce3 ib0");
}

TEST_F(PortInventory, FabricThatIsAllDownOutnumbersTheFrontEnd) {
  add_ethernet("roce0", 400, "fabric").take_down();
  add_ethernet("roce1", 400, "fabric").take_down();
  add_ethernet("eth0", 100, "other");
  EXPECT_EQ(found(), "roce0 roce1 eth0");
}

TEST_F(PortInventory, OnlyFabricPortKeepsItsPlaceWhenItFails) {
  const auto fabric = add_ethernet("roce0", 400, "fabric");
  add_ethernet("eth0", 100, "other");
  EXPECT_EQ(found(), "roce0 eth0(front_end)");
  fabric.take_down();
  EXPECT_EQ(found(), "roce0 eth0(front_end)");
}

TEST_F(PortInventory, BiggerCardThatIsDownFromTheStartStays) {
  const auto fabric = add_ethernet("roce0", 400, "fabric");
  const auto other = add_ethernet("eth0", 25, "other");
  for (const auto& folder : {fabric.pci, fabric.bridge, other.pci, other.bridge}) {
    folder.set("max_link_speed", "32.0 GT/s PCIe").set("max_link_width", "16");
  }
  other.pci.set("max_link_width", "8");
  fabric.take_down();
  EXPECT_EQ(found(), "roce0 eth0");
}

TEST_F(PortInventory, ActivePortOfUnknownRateIsNotCalledSlower) {
  add("ib0");
  add_ethernet("eth0", 0, "other");
  EXPECT_EQ(found(), "ib0 eth0");
}

}  // namespace
}  // namespace fabricprobe
