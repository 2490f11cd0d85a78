#include "probe/hardware/gpu_affinity.hpp"

#include <gmock/gmock.h>

#include "tests/support/temp_dir.hpp"

namespace fabricprobe {
namespace {

std::string pci_device(int bus, std::string_view type, std::string_view inside = "") {
  return fmt::format(
      R"(<object type="PCIDev" pci_busid="0000:{:02x}:00.0" pci_type="{} [0000:0000] 00">{}</object>)", bus,
      type, inside);
}
std::string gpu_on(int bus) { return pci_device(bus, "0302 [10de:2330]"); }
std::string nic_on(int bus) {
  return pci_device(bus, "0207 [15b3:1021]",
                    fmt::format(R"(<object type="OSDev" name="nic{}" osdev_type="3"/>)", bus));
}
std::string host_bridge(std::string_view inside) {
  return fmt::format(
      R"(<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-ff]">{}</object>)", inside);
}
std::string pcie_switch(std::string_view inside) {
  return fmt::format(
      R"(<object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[00-ff]" pci_busid="0000:00:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">{}</object>)",
      inside);
}

GpuPairing pairing_in(const std::string& devices) {
  constexpr std::string_view kSets =
      R"(cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1")";
  const TempDir dir;
  const auto xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- A licence -->\n<!DOCTYPE topology SYSTEM "
      "\"hwloc2.dtd\">\n"
      R"(<topology version="2.0"><object type="Machine" {0} allowed_cpuset="0x1" allowed_nodeset="0x1">)"
      R"(<object type="NUMANode" os_index="0" {0}/><object type="PU" os_index="0" {0}/>{1}</object></topology>)",
      kSets, devices);
  return pair_with_gpus(std::nullopt, dir.write("topology.xml", xml)).value();
}

TEST(GpuAffinity, EachNicTakesItsNearestGpuAndEquallyNearOnesAreShared) {
  const auto pairing = pairing_in(
      host_bridge(nic_on(1)) +
      host_bridge(gpu_on(2) + nic_on(3) + pcie_switch(nic_on(4) + nic_on(5) + gpu_on(6) + gpu_on(7))));
  EXPECT_EQ(pairing.at("nic4"), (GpuChoice{"0000:06:00.0", GpuDistance::pcie_switch}));
  EXPECT_EQ(pairing.at("nic5"), (GpuChoice{"0000:07:00.0", GpuDistance::pcie_switch}));
  EXPECT_EQ(pairing.at("nic3"), (GpuChoice{"0000:02:00.0", GpuDistance::host_bridge}));
  EXPECT_EQ(pairing.at("nic1").distance, GpuDistance::numa_node);
}

TEST(GpuAffinity, NoGpuPairsNothingAndABadFileIsAnError) {
  EXPECT_TRUE(pairing_in(host_bridge(nic_on(1))).empty());
  EXPECT_FALSE(pair_with_gpus(std::nullopt, "/no/such.xml"));
}

TEST(GpuAffinity, TheFileHasItsLinesInEitherOrder) {
  const GpuPairing expected{{"mlx5_0", {"GPU6"}}, {"mlx5_1", {"0000:1b:00.0"}}};
  EXPECT_EQ(parse_affinity("mlx5_0 mlx5_1\nGPU6 00000000:1B:00.0\n", "f"), expected);
  EXPECT_EQ(parse_affinity("# map\r\n gpu6,\t1b:00.0\r\n\r\nMLX5_0  mlx5_1 # NICs", "f"), expected);
}

TEST(GpuAffinity, ABadFileNamesLineAndCause) {
  using testing::HasSubstr;
  EXPECT_THAT(parse_affinity("mlx5_0 GPU0", "f").error(), HasSubstr("two lines"));
  EXPECT_THAT(parse_affinity("mlx5_0 mlx5_1\nGPU0", "f").error(), HasSubstr("f:2: 1 GPUs for 2"));
  EXPECT_THAT(parse_affinity("mlx5_0\nfast", "f").error(), HasSubstr("f:2: 'fast' is not a GPU"));
  EXPECT_THAT(parse_affinity("a a\nGPU0 GPU1", "f").error(), HasSubstr("f:1: a is listed twice"));
}

}  // namespace
}  // namespace fabricprobe
