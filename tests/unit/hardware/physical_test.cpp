#include <net/if.h>

#include "probe/hardware/physical_sources.hpp"
#include "tests/unit/hardware/fixture.hpp"

namespace fabricprobe {
namespace {

using Events = std::map<Counter, uint64_t>;

PhysicalCounters counters_in(const std::vector<NetdevStatistics>& cables) {
  return physical_counters_in(cables);
}

TEST(PhysicalStatistics, HaveOneNameWhateverTheDriver) {
  for (const auto& [name, counter] : {std::pair("fec/corrected_bits", Counter::fec_corrected_bits),
                                      {"rx_corrected_bits_phy", Counter::fec_corrected_bits},
                                      {"rx_corrected_bits", Counter::fec_corrected_bits},
                                      {"rx_fec_corrected_blocks", Counter::fec_corrected_blocks},
                                      {"rx_fec_uncorrectable_blocks", Counter::fec_uncorrectable_blocks},
                                      {"rx_pcs_symbol_err_phy", Counter::uncorrected_symbols},
                                      {"tx_pause_storm_error_events", Counter::pause_storms}}) {
    EXPECT_EQ(counters_in({{{"rx_packets", 1}, {name, 7}}}), (PhysicalCounters{{{counter, 7}}})) << name;
  }
}

TEST(PhysicalStatistics, PauseTimeIsKeptByPriorityAndDirection) {
  for (const auto& [sent, also_sent, received] :
       {std::tuple("tx_prio3_pause_duration", "tx_global_pause_duration", "rx_prio3_pause_duration"),
        {"pfc_pri0_tx_duration_us", "pfc_pri7_tx_duration_us", "pfc_pri3_rx_duration_us"},
        {"tx_pripause_0_1us_count", "tx_pripause_3_1us_count", "rx_pripause_3_1us_count"}}) {
    EXPECT_EQ(counters_in({{{sent, 1}, {"tx_prio3_pause", 9}, {also_sent, 2000}, {received, 3}}}),
              (PhysicalCounters{{}, {1us, 2ms}, {3us}}))
        << sent;
  }
}

TEST(PhysicalStatistics, AValueWithTwoNamesCountsOnceAndOneThatIsNotFilledInIsAbsent) {
  EXPECT_EQ(counters_in({{{"rx_corrected_bits_phy", 6},
                          {"fec/corrected_bits", 5},
                          {"rx_fec_uncorrectable_blocks", UINT64_MAX}}})
                .events,
            (Events{{Counter::fec_corrected_bits, 5}}));
}

TEST(PhysicalStatistics, ABondHasWhatAllItsMembersHave) {
  const NetdevStatistics member{{"fec/corrected_bits", 5}, {"tx_prio3_pause_duration", 1}};
  EXPECT_EQ(counters_in({member, member}),
            (PhysicalCounters{{{Counter::fec_corrected_bits, 10}}, {1us, 1us}}));
  EXPECT_EQ(counters_in({member, {}}), PhysicalCounters());
}

TEST(PhysicalStatistics, ANetdevThatIsAbsentOrAnotherOrWithoutThemHasNone) {
  EXPECT_TRUE(read_netdev_statistics("madeup0", 0).empty());
  EXPECT_TRUE(read_netdev_statistics("madeup0", 1).empty());
  EXPECT_TRUE(read_netdev_statistics(std::string(100, 'x'), 1).empty());
  EXPECT_TRUE(read_netdev_statistics("lo", ::if_nametoindex("lo")).empty());
}

class PcieErrors : public FakeNode {
 protected:
  Events events(const std::string& device = "nic0") {
    return sysfs.physical_counters(sysfs.describe({device, 1})).events;
  }
};

TEST_F(PcieErrors, AreTheTotalsOfTheNicAndOfItsBridge) {
  const auto nic = add_infiniband();
  EXPECT_EQ(events(), Events());
  nic.pci.set("aer_dev_correctable", "RxErr 1\nBadTLP 2\nTOTAL_ERR_COR 3")
      .set("aer_dev_fatal", std::string(300, 'x') + " 0\nTOTAL_ERR_FATAL 0");
  nic.bridge.set("aer_dev_nonfatal", "CmpltTO 4\nTOTAL_ERR_NONFATAL 4");
  EXPECT_EQ(
      events(),
      (Events{{Counter::pcie_correctable, 3}, {Counter::pcie_fatal, 0}, {Counter::pcie_bridge_nonfatal, 4}}));
}

TEST_F(PcieErrors, ABadFileLosesOnlyItsValue) {
  const auto nic = add_infiniband();
  nic.pci.make_unreadable("aer_dev_nonfatal").set("aer_dev_fatal", "TOTAL_ERR_FATAL 1");
  for (const char* text : {"", "7", "RxErr 1", "TOTAL_ERR_COR", "TOTAL_ERR_COR -1", "TOTAL_ERR_COR many"}) {
    nic.pci.set("aer_dev_correctable", text);
    EXPECT_EQ(events(), (Events{{Counter::pcie_fatal, 1}})) << text;
  }
}

TEST_F(PcieErrors, ASoftwareDeviceHasThoseOfTheNicUnderItsVlan) {
  const auto pci = add_roce().pci.set("aer_dev_correctable", "TOTAL_ERR_COR 3");
  fake.netdev("madeup0").link("device", pci);
  fake.netdev("madeup0.5").link("lower_madeup0", fake.netdev("madeup0"));
  fake.add_nic("rxe0", {.link_layer = "Ethernet"}).device.set("parent", "madeup0.5");
  EXPECT_EQ(events("rxe0"), (Events{{Counter::pcie_correctable, 3}}));
}

}  // namespace
}  // namespace fabricprobe
