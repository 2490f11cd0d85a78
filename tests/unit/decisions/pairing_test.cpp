#include "exporter/core/verdict/pairing.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "probe/base/random.hpp"
#include "probe/base/text.hpp"
#include "tests/support/printing.hpp"

namespace fabricprobe {
namespace {

// Ports from words such as "p1/sA", whose parts are a PCI address (p), a subnet (s), a declared rail (r), a
// device name (d) or Ethernet (e).
std::vector<PortView> ports_from(std::string_view text) {
  std::vector<PortView> ports;
  for (const auto word : split(text, " ")) {
    PortView port{.id = {fmt::format("mlx5_{}", ports.size())}, .link_layer = LinkLayer::infiniband};
    for (const auto part : split(word, "/")) {
      if (part[0] == 'p') port.pci_address = part;
      if (part[0] == 's') port.subnet = part;
      if (part[0] == 'r') port.rail = part, port.rail_declared = true;
      if (part[0] == 'd') port.id.device = part;
      if (part[0] == 'e') port.link_layer = LinkLayer::ethernet;
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

// For each of `mine`, the index of its match or "-".
std::string matched(std::string_view mine, std::string_view theirs) {
  std::string text;
  for (const auto& index : match_rails(ports_from(mine), ports_from(theirs))) {
    text += index ? std::to_string(*index) : "-";
  }
  return text;
}

TEST(MatchRails, DeclaredRailsComeBeforeSubnetsAndSlots) {
  EXPECT_EQ(matched("rA/s1/p1 rB/s2/p2", "rB/s1/p1 rA/s2/p2"), "10");
  EXPECT_EQ(matched("rA rB", "rA rC"), "0-");
}

TEST(MatchRails, SubnetsComeBeforeSlots) { EXPECT_EQ(matched("s1/p1 s2/p2", "s2/p1 s1/p2"), "10"); }

TEST(MatchRails, SubnetThatAllPortsShareTellsNothing) {
  EXPECT_EQ(matched("s1/p1 s1/p2 s1/p3", "s1/p2 s1/p3"), "-01");
}

TEST(MatchRails, RoutedFabricWithASubnetForEachPortGoesBySlot) {
  EXPECT_EQ(matched("s1/p1 s2/p2", "s3/p1 s4/p2"), "01");
}

TEST(MatchRails, RoutedRailsGoBySlotBesideAStorageSubnet) {
  EXPECT_EQ(matched("s1/p1 s2/p2 s3/p3 s4/p4 s0/p5", "s5/p1 s6/p2 s7/p3 s8/p4 s0/p5"), "01234");
}

TEST(MatchRails, PortsOfKnownSubnetsThatDifferAreNotPaired) { EXPECT_EQ(matched("s1 s2", "s1 s3"), "0-"); }

TEST(MatchRails, DeviceNamesPlayNoPart) {
  EXPECT_EQ(matched("dA/p1 dB/p2", "dB/p1 dA/p2"), "01");
  EXPECT_EQ(matched("dA/s1 dB/s2", "dB/s1 dA/s2"), "01");
}

TEST(MatchRails, MissingNicDoesNotShiftTheOthers) {
  EXPECT_EQ(matched("p1 p2 p3 p4", "p1 p3 p4"), "0-12");
  EXPECT_EQ(matched("s1 s2 s3", "s2 s3"), "-01");
}

TEST(MatchRails, ServersOfDifferentMakesGoByOrderDespiteAChanceAddress) {
  EXPECT_EQ(matched("p1 p2 p3 p4", "p2 p5 p6 p7"), "0123");
}

TEST(MatchRails, OrderIsNoGuideIfTheCountsDiffer) { EXPECT_EQ(matched("p1 p2 p3", "p7 p8"), "---"); }

TEST(MatchRails, InfinibandNeverMeetsEthernet) {
  EXPECT_EQ(matched("p1/e p2 p3", "p7 p8"), "-01");
  EXPECT_EQ(matched("p1/e", "p1"), "-");
}

std::string random_ports(Random& random) {
  std::string text;
  for (int slot = 0; slot < 5; ++slot) {
    if (random.fraction() < 0.25) continue;
    text += random.fraction() < 0.9 ? fmt::format(" p{}", slot) : " d";
    if (random.fraction() < 0.5) text += fmt::format("/s{}", random.next() % 5);
    if (random.fraction() < 0.2) text += fmt::format("/r{}", random.next() % 3);
    if (random.fraction() < 0.1) text += "/e";
  }
  return text;
}

TEST(MatchRails, BothEndsAlwaysAgree) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto a = random_ports(random);
    const auto b = random_ports(random);
    const auto there = match_rails(ports_from(a), ports_from(b));
    RailMatch mirrored(ports_from(b).size());
    for (size_t i = 0; i < there.size(); ++i) {
      if (!there[i]) continue;
      ASSERT_FALSE(std::exchange(mirrored.at(*there[i]), i)) << a << " and" << b;
    }
    ASSERT_EQ(match_rails(ports_from(b), ports_from(a)), mirrored) << a << " and" << b;
  }
}

TEST(ChoosePartition, GoesByValueAndNeedsOneFullMember) {
  struct Case {
    std::vector<uint16_t> mine, theirs;
    std::optional<uint16_t> wanted;
    std::string_view chosen;
  };
  const std::vector<Case> cases{
      {{0xffff}, {0xffff}, {}, "7fff"},
      {{0x7fff}, {0xffff}, {}, "7fff"},
      {{0x7fff, 0x8012}, {0x8012, 0x7fff}, {}, "12"},
      {{0xffff, 0x0012}, {0xffff, 0x8012}, 0x12, "12"},
      {{}, {0xffff}, 0x12, "12"},
      {{}, {}, {}, "default"},
      {{0x7fff}, {0x7fff}, {}, "address_mismatch"},
      {{0x8001}, {0x8002}, {}, "address_mismatch"},
      {{0xffff, 0x8012}, {0xffff}, 0x12, "address_mismatch"},
  };
  for (const auto& [mine, theirs, wanted, chosen] : cases) {
    const auto partition = choose_partition({.link_layer = LinkLayer::infiniband, .pkeys = mine},
                                            {.link_layer = LinkLayer::infiniband, .pkeys = theirs}, wanted);
    std::string text(reason_of(partition));
    if (partition) text = *partition ? fmt::format("{:x}", **partition) : "default";
    EXPECT_EQ(text, chosen) << fmt::format("{:x} and {:x}", fmt::join(mine, " "), fmt::join(theirs, " "));
  }
}

TEST(ChoosePartition, EthernetHasNone) {
  const PortView port{.link_layer = LinkLayer::ethernet, .pkeys = {0xffff}};
  EXPECT_EQ(choose_partition(port, port, 0x12).value(), std::nullopt);
}

}  // namespace
}  // namespace fabricprobe
