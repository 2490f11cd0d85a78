#include "probe/hardware/gid.hpp"

#include "tests/unit/hardware/fixture.hpp"

namespace fabricprobe {
namespace {

TEST(Address, PrintsInItsShortestForm) {
  EXPECT_EQ(to_string(address_of("0000:0000:0000:0000:0000:ffff:0a01:0002")), "10.1.0.2");
  EXPECT_EQ(to_string(address_of("10.1.0.2")), "10.1.0.2");
  EXPECT_EQ(to_string(address_of("fd00:0000:0000:0000:0000:0000:0000:0001")), "fd00::1");
}

TEST(Address, RefusesOtherText) {
  for (const char* text : {"", "10.1.0", "10.1.0.256", "node1", "fd00:::1"}) {
    EXPECT_FALSE(parse_address(text)) << text;
  }
  EXPECT_FALSE(parse_address(std::string_view("10.1.0.2\0x", 10)));
}

TEST(Address, IsLinkLocalInBothFamilies) {
  for (const char* text : {"fe80::1", "febf::1", "169.254.3.4"}) EXPECT_TRUE(is_link_local(address_of(text)));
  for (const char* text : {"fec0::1", "fd00::1", "169.253.3.4"})
    EXPECT_FALSE(is_link_local(address_of(text)));
}

TEST(Subnet, HoldsTheAddressesOfItsPrefix) {
  const auto subnet = Subnet::parse("10.1.19.7/20").value();
  EXPECT_EQ(to_string(subnet), "10.1.16.0/20");
  EXPECT_TRUE(subnet.contains(address_of("10.1.31.255")));
  EXPECT_FALSE(subnet.contains(address_of("10.1.32.0")));
  EXPECT_FALSE(Subnet::parse("0.0.0.0/0")->contains(address_of("fd00::1")));
  EXPECT_EQ(to_string(Subnet::of(address_of("fd00:1::5"), 64)), "fd00:1::/64");
}

TEST(Subnet, RefusesOtherText) {
  for (const char* text :
       {"", "10.1.0.0", "10.1.0.0/", "10.1.0.0/33", "10.1.0.0/-1", "fd00::/129", "lan/8"}) {
    EXPECT_FALSE(Subnet::parse(text)) << text;
  }
}

std::vector<Gid> dual_stack_table() {
  return {{0, address_of("fe80::1"), GidType::roce_v1, "eth0"},
          {1, address_of("fe80::1"), GidType::roce_v2, "eth0"},
          {2, address_of("fd00::1"), GidType::roce_v2, "eth0"},
          {4, address_of("10.1.0.1"), GidType::roce_v1, "eth0"},
          {5, address_of("10.1.0.1"), GidType::roce_v2, "eth0"},
          {7, address_of("10.2.0.1"), GidType::roce_v2, "eth0.100"}};
}

TEST(ChooseGid, RanksIpv4ThenIpv6ThenLinkLocalThenVersion1) {
  auto table = dual_stack_table();
  for (const int index : {5, 7, 2, 1, 0, 4}) {
    EXPECT_EQ(choose_gid(table, {}).value().index, index);
    std::erase_if(table, [&](const Gid& gid) { return gid.index == index; });
  }
  EXPECT_FALSE(choose_gid(table, {}));
}

TEST(ChooseGid, KeepsToEveryPartOfTheRule) {
  const auto table = dual_stack_table();
  EXPECT_EQ(choose_gid(table, {.index = 0}).value().index, 0);
  EXPECT_EQ(choose_gid(table, {.subnet = Subnet::parse("fd00::/64").value()}).value().index, 2);
  EXPECT_EQ(choose_gid(table, {.netdev = "eth0.100"}).value().index, 7);
  EXPECT_FALSE(choose_gid(table, {.index = 3}));
  EXPECT_FALSE(choose_gid(table, {.index = 5, .netdev = "eth0.100"}));
}

class AddressTables : public FakeNode {
 protected:
  std::vector<std::string> gids() {
    std::vector<std::string> lines;
    for (const Gid& gid : describe().gids) {
      lines.push_back(fmt::format("{} {} {}", gid.index, to_string(gid.address), name_of(gid.type)));
    }
    return lines;
  }
  using Lines = std::vector<std::string>;
};

TEST_F(AddressTables, SparseTableIsReadToItsEnd) {
  const auto nic = add_roce();
  nic.port.set("gids/0", "0000:0000:0000:0000:0000:0000:0000:0000")
      .make_unreadable("gid_attrs/types/0")
      .make_unreadable("gid_attrs/ndevs/0")
      .make_unreadable("gids/1")
      .set("gids/2", "garbage");
  nic.set_gid(6, "::ffff:10.1.0.1", "IB/RoCE v1", "net1");
  nic.set_gid(200, "::ffff:10.1.0.1", "RoCE v2", "net1");
  EXPECT_EQ(gids(), (Lines{"6 10.1.0.1 roce_v1", "200 10.1.0.1 roce_v2"}));
  EXPECT_EQ(describe().netdev, "net1");
  EXPECT_EQ(sysfs.read_errors(), 0);

  nic.set_gid(0, "fd00::", "RoCE v2", "net1");
  EXPECT_EQ(gids().front(), "0 fd00:: roce_v2");
}

TEST_F(AddressTables, InfinibandSlotWithOnlyAPrefixIsEmpty) {
  add_infiniband().port.set("gids/0", "fe80::2:c903:0:1").set("gids/1", "fe80::").set("gids/2", "fec0::");
  EXPECT_EQ(gids(), Lines{"0 fe80::2:c903:0:1 infiniband"});
}

TEST_F(AddressTables, UnreadableTypesFollowTheOrderOfTheKernel) {
  const auto nic = add_roce();
  nic.port.set("gids/4", "::ffff:10.1.0.1")
      .set("gids/5", "::ffff:10.1.0.1")
      .make_unreadable("gid_attrs/types/4");
  EXPECT_EQ(gids(), (Lines{"4 10.1.0.1 roce_v1", "5 10.1.0.1 roce_v2"}));
}

TEST_F(AddressTables, UnreadableSlotsGiveWayToAReadableAddress) {
  const auto nic = add_roce();
  nic.port.set("gids/3", "::ffff:10.1.0.1").make_unreadable("gid_attrs/types/3");
  nic.set_gid(7, "::ffff:10.1.0.9", "RoCE v2", "net1");
  EXPECT_EQ(gids(), Lines{"7 10.1.0.9 roce_v2"});
}

TEST_F(AddressTables, PkeysKeepTheirOrderAndMembership) {
  add_infiniband()
      .port.set("pkeys/0", "0x7fff")
      .set("pkeys/1", "0x0000")
      .set("pkeys/2", "0x8005")
      .set("pkeys/3", "0x8000")
      .set("pkeys/10", "0x8002");
  EXPECT_EQ(describe().pkeys, (std::vector<uint16_t>{0x7fff, 0x8005, 0x8002}));
}

}  // namespace
}  // namespace fabricprobe
