#include "exporter/core/verdict/expected_rate.hpp"

#include <gtest/gtest.h>

namespace fabricprobe {
namespace {

double in_gigabits(Rate rate) { return rate / Rate::gigabits(1); }

Capacity infiniband(double nominal, int lanes = 4, int mtu = 4096, bool fdr10 = false) {
  const Port port{
      .link_layer = LinkLayer::infiniband, .rate = Rate::gigabits(nominal), .lanes = lanes, .fdr10 = fdr10};
  return capacity_of(port, std::nullopt, *port.rate, mtu);
}

Capacity ethernet(double nominal, int mtu, std::string_view address, GidType type = GidType::roce_v2) {
  const Port port{.link_layer = LinkLayer::ethernet, .rate = Rate::gigabits(nominal), .lanes = 4};
  return capacity_of(port, Gid{.address = parse_address(address).value(), .type = type}, *port.rate, mtu);
}

double between_equals(const Capacity& capacity) { return in_gigabits(expected_rate(capacity, capacity)); }

TEST(ExpectedRate, InfinibandIsTheDataRateLessHeaders) {
  struct Case {
    std::string_view name;
    double nominal;
    int lanes;
    double data_rate;
  };
  const std::vector<Case> cases{
      {"4X SDR", 10, 4, 8},      {"4X DDR", 20, 4, 16},     {"4X QDR", 40, 4, 32},
      {"4X FDR10", 40, 4, 40},   {"4X FDR", 56, 4, 54.545}, {"4X EDR", 100, 4, 100},
      {"4X HDR", 200, 4, 200},   {"4X NDR", 400, 4, 400},   {"4X XDR", 800, 4, 800},
      {"1X SDR", 2.5, 1, 2},     {"1X QDR", 10, 1, 8},      {"1X FDR10", 10, 1, 10},
      {"1X FDR", 14, 1, 13.636}, {"1X EDR", 25, 1, 25},     {"2X FDR", 28, 2, 27.273},
      {"2X HDR", 100, 2, 100},   {"2X NDR", 200, 2, 200},   {"8X DDR", 40, 8, 32},
      {"12X SDR", 30, 12, 24},   {"12X QDR", 120, 12, 96},  {"12X FDR", 168, 12, 163.636},
  };
  for (const auto& [name, nominal, lanes, data_rate] : cases) {
    const auto capacity = infiniband(nominal, lanes, 4096, name.ends_with("FDR10"));
    EXPECT_NEAR(between_equals(capacity) / data_rate, 0.9937, 0.0001) << name;
  }
}

TEST(ExpectedRate, HeadersCostMoreAtASmallMtu) {
  struct Case {
    int mtu;
    double infiniband, ipv4, ipv6;
  };
  for (const auto& percent :
       {Case{1024, 97.52, 92.59, 90.94}, {2048, 98.75, 96.15, 95.26}, {4096, 99.37, 98.04, 97.57}}) {
    EXPECT_NEAR(between_equals(infiniband(100, 4, percent.mtu)), percent.infiniband, 0.01);
    EXPECT_NEAR(between_equals(ethernet(100, percent.mtu, "192.0.2.1")), percent.ipv4, 0.01);
    EXPECT_NEAR(between_equals(ethernet(100, percent.mtu, "2001:db8::1")), percent.ipv6, 0.01);
  }
  EXPECT_NEAR(between_equals(ethernet(100, 1024, "fe80::1", GidType::roce_v1)), 91.59, 0.01);
}

TEST(ExpectedRate, EthernetHasNoLineCodingThoughSysfsCallsItQdr) {
  for (const double nominal : {0.1, 10.0, 20.0, 40.0, 56.0, 800.0}) {
    EXPECT_NEAR(between_equals(ethernet(nominal, 4096, "192.0.2.1")) / nominal, 0.9804, 0.0001) << nominal;
  }
}

TEST(ExpectedRate, PcieCarriesItsRateLessCodingAndFraming) {
  for (const auto& [link, usable] : {std::pair(PcieLink{2.5, 4}, 7.2),
                                     {{5, 8}, 28.8},
                                     {{8, 8}, 56.4},
                                     {{8, 16}, 112.8},
                                     {{16, 16}, 225.6},
                                     {{32, 16}, 451.2},
                                     {{64, 16}, 888}}) {
    EXPECT_NEAR(in_gigabits(pcie_rate(link)) / usable, 1, 0.003) << to_string(link);
  }
}

TEST(ExpectedRate, IsTheLowerOfBothEndsWhicheverAsks) {
  auto narrow_slot = infiniband(400);
  narrow_slot.pcie = pcie_rate({16, 16});
  for (const auto& [weaker, expected] :
       {std::pair(infiniband(200), 198.7), {infiniband(400, 4, 1024), 390.1}, {narrow_slot, 225.6}}) {
    EXPECT_NEAR(in_gigabits(expected_rate(weaker, infiniband(400))), expected, 0.1);
    EXPECT_NEAR(in_gigabits(expected_rate(infiniband(400), weaker)), expected, 0.1);
  }
}

TEST(ExpectedRate, PortThatCameUpShortDoesNotLowerItsBar) {
  const Port port{.link_layer = LinkLayer::infiniband,
                  .rate = Rate::gigabits(10),
                  .lanes = 1,
                  .mtu = 1024,
                  .pcie = PcieLink{8, 4},
                  .pcie_capable = PcieLink{32, 16}};
  EXPECT_NEAR(between_equals(capacity_of(port, std::nullopt, Rate::gigabits(400), 4096)), 397.5, 0.1);
  EXPECT_NEAR(between_equals(capacity_of(port, std::nullopt, Rate::gigabits(40), 4096)), 31.8, 0.1);
}

}  // namespace
}  // namespace fabricprobe
