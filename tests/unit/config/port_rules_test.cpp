#include <gtest/gtest.h>

#include "tests/unit/config/parsed.hpp"

namespace fabricprobe {
namespace {

TEST(PortRules, ReadsEverySetting) {
  const auto ports = parsed(R"(
ports:
  select: [mlx5, bnxt]
  expected_count: 8
  expected_rate: 400Gb/s
  expected_mtu: 4096
  numa_node: 1
  traffic_class: 0x68
  service_level: 3
  pkey: 0x8001
  gid_index: 3
  gid_subnet: 192.0.2.0/24
  gid_netdev: enP1s0
  relaxed_ordering: off
)")
                         .ports_for("n1");
  EXPECT_EQ(ports.select, Selector::parse("mlx5,bnxt"));
  EXPECT_EQ(ports.expected_count, 8);
  const PortSettings expected{.expected_rate = Rate::gigabits(400),
                              .expected_mtu = 4096,
                              .numa_node = 1,
                              .traffic_class = 104,
                              .service_level = 3,
                              .pkey = 1,
                              .gid = {3, *Subnet::parse("192.0.2.0/24"), "enP1s0"},
                              .relaxed_ordering = false};
  EXPECT_EQ(ports.settings_for({"mlx5_0", 1}), expected);
}

TEST(PortRules, OverridesApplyInOrderAfterPortsAndChangeOnlyWhatTheySet) {
  const auto config = parsed(R"(
overrides:
  - nodes: old[1-2], far.a
    expected_rate: 200G
    expected_count: 4
  - &storage {devices: "=mlx5_8", expected_rate: 100G, rail: Storage}
  - {<<: *storage, nodes: old2, expected_rate: 25G}
ports: {expected_rate: 400G, expected_count: 8, traffic_class: 106}
)");
  struct Case {
    std::string node, device;
    double gigabits;
    int count;
    std::string rail;
  };
  const std::vector<Case> cases{{"new1", "mlx5_0", 400, 8, ""},        {"old1", "mlx5_0", 200, 4, ""},
                                {"OLD1.a", "mlx5_0", 200, 4, ""},      {"old10", "mlx5_0", 400, 8, ""},
                                {"far", "mlx5_0", 200, 4, ""},         {"far.b", "mlx5_0", 400, 8, ""},
                                {"old1", "mlx5_8", 100, 4, "storage"}, {"old2", "mlx5_8", 25, 4, "storage"}};
  for (const auto& [node, device, gigabits, count, rail] : cases) {
    const auto ports = config.ports_for(node);
    EXPECT_EQ(ports.expected_count, count) << node;
    EXPECT_EQ(ports.settings_for({device, 1}),
              (PortSettings{.rail = rail, .expected_rate = Rate::gigabits(gigabits), .traffic_class = 106}))
        << node << " " << device;
  }
}

TEST(PortRules, OverridesByNameAndByAddressBothApplyInOrder) {
  const auto ports = parsed(R"(
overrides:
  - {nodes: n1, traffic_class: 1, service_level: 1}
  - {nodes: 192.0.2.1, traffic_class: 2}
  - {nodes: n2, service_level: 3}
)")
                         .ports_for("192.0.2.1", "N1.a");
  EXPECT_EQ(ports.settings_for({"mlx5_0", 1}), (PortSettings{.traffic_class = 2, .service_level = 1}));
}

TEST(PortRules, RailsComeFromTheMapOrFromSelect) {
  const auto config = parsed(R"(
ports:
  select: "mlx5_0:1:7,mlx5_1:1:8,mlx4"
  rails:
    a: mlx5_1, MLX4_0:1
    b: [mlx4_0:2, ibP1s0]
overrides:
  - {nodes: n2, rails: {b: mlx5_1}}
  - {nodes: n3, select: "mlx5_1:1:9"}
)");
  const auto rail = [&config](std::string_view node, const PortId& port) {
    return config.ports_for(node).settings_for(port).rail;
  };
  EXPECT_EQ(rail("n1", {"mlx5_0", 1}), "7");
  EXPECT_EQ(rail("n1", {"mlx5_1", 1}), "a");
  EXPECT_EQ(rail("n1", {"mlx4_0", 1}), "a");
  EXPECT_EQ(rail("n1", {"mlx4_0", 2}), "b");
  EXPECT_EQ(rail("n1", {"ibP1s0", 2}), "b");
  EXPECT_EQ(rail("n1", {"mlx5_10", 2}), "");
  EXPECT_EQ(rail("n2", {"mlx5_1", 1}), "b");
  EXPECT_EQ(rail("n2", {"mlx4_0", 1}), "a");
  EXPECT_EQ(rail("n3", {"mlx5_1", 1}), "9");
}

TEST(PortRules, AFileIndentedWithTabsKeepsItsListItemsTogether) {
  const auto config = parsed("overrides:\n\t- nodes: n1\n\t\tnuma_node: 1\n\t  service_level: 2\n");
  EXPECT_EQ(config.ports_for("n1").settings_for({"mlx5_0", 1}),
            (PortSettings{.numa_node = 1, .service_level = 2}));
}

}  // namespace
}  // namespace fabricprobe
