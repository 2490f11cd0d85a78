#include "exporter/core/diagnosis/port_conditions.hpp"

#include <gmock/gmock.h>

namespace fabricprobe {
namespace {

class PortConditionsTest : public testing::Test {
 protected:
  PortConditionsTest() { conditions.count_on(true); }
  void look(Duration later = 1s) { conditions.update(&port, intended, now += later); }
  void set_state(PortState state) {
    port.status.state = state;
    look();
  }
  void count(Counter counter, uint64_t value, Duration later = 5s) {
    counters[counter] = CounterValue{value};
    conditions.update(counters, now += later);
  }
  std::string faults() const {
    std::string text;
    for (const auto& [reason, evidence] : conditions.faults())
      text += fmt::format("{}{}", text.empty() ? "" : " ", name_of(reason));
    return text;
  }

  Port port{.status = {PortState::active}, .rate = Rate::gigabits(400), .mtu = 4096};
  PortConditions::Intended intended{Rate::gigabits(400), 4096};
  Counters counters;
  PortConditions conditions;
  Time now{1h};
};

TEST_F(PortConditionsTest, APortIsDownOnlyIfItShouldHaveACable) {
  conditions.count_on(false);
  set_state(PortState::down);
  EXPECT_EQ(faults(), "");
  conditions.count_on(true);
  look();
  EXPECT_EQ(faults(), "port_down");
  set_state(PortState::active);
  EXPECT_EQ(faults(), "");
}

TEST_F(PortConditionsTest, AVanishedDeviceIsMissingAndNotDown) {
  look();
  conditions.update(nullptr, intended, now);
  EXPECT_EQ(faults(), "port_missing");
}

TEST_F(PortConditionsTest, WhatWasNegotiatedIsHeldAgainstWhatIsIntended) {
  port.rate = Rate::gigabits(200);
  port.mtu = 1024;
  port.pcie = PcieLink{32, 8};
  port.pcie_capable = PcieLink{32, 16};
  look();
  EXPECT_EQ(faults(), "low_rate low_mtu pcie");
  EXPECT_EQ(conditions.faults().at(Reason::low_rate).expected, Rate::gigabits(400));

  intended = {port.rate, port.mtu};
  port.pcie = port.pcie_capable;
  look();
  EXPECT_EQ(faults(), "");
}

TEST_F(PortConditionsTest, ABondWithAMemberDownHasALowRate) {
  port.bond_members = 2;
  look();
  EXPECT_EQ(faults(), "low_rate");
}

TEST_F(PortConditionsTest, ARestoredLowRateStandsUntilTheRateIsBack) {
  intended = {};
  port.rate = Rate::gigabits(200);
  conditions.restore({.reason = Reason::low_rate, .evidence = {.expected = Rate::gigabits(400)}}, now);
  look();
  EXPECT_EQ(faults(), "low_rate");
  port.rate = Rate::gigabits(400);
  look();
  EXPECT_EQ(faults(), "");
}

TEST_F(PortConditionsTest, ThreeFlapsAreAFaultUntilTenCleanMinutesHavePassed) {
  look();
  for (int flap = 0; flap < 3; ++flap) {
    EXPECT_EQ(faults(), "");
    set_state(PortState::down);
    set_state(PortState::active);
  }
  look(9min);
  EXPECT_EQ(faults(), "flapping");
  look(2min);
  EXPECT_EQ(faults(), "");
}

TEST_F(PortConditionsTest, AFlapThatIsBothSeenAndCountedIsOneFlap) {
  look();
  count(Counter::link_downs, 7);
  set_state(PortState::down);
  set_state(PortState::active);
  count(Counter::link_downs, 8);
  EXPECT_EQ(conditions.flaps(), 1);
  count(Counter::link_downs, 10);
  EXPECT_EQ(faults(), "flapping");
}

TEST_F(PortConditionsTest, RestoredFlappingOutlastsTheEmptyHistory) {
  conditions.restore({.reason = Reason::flapping}, now);
  look(9min);
  EXPECT_EQ(faults(), "flapping");
  look(2min);
  EXPECT_EQ(faults(), "");
}

TEST_F(PortConditionsTest, ErrorsAreAFaultOnlyIfTheyKeepComing) {
  look();
  count(Counter::symbol_errors, 0);
  EXPECT_FALSE(conditions.physical_errors_rise());
  count(Counter::symbol_errors, 5000);
  EXPECT_FALSE(conditions.physical_errors_rise());
  EXPECT_EQ(faults(), "");
  for (uint64_t i = 1; i <= 4; ++i) count(Counter::symbol_errors, 5000 + i);
  EXPECT_EQ(faults(), "link_errors");
  EXPECT_TRUE(conditions.physical_errors_rise());
  EXPECT_EQ(conditions.counters_moved().at(Counter::symbol_errors), 5004);
  look(11min);
  EXPECT_EQ(faults(), "");
}

TEST_F(PortConditionsTest, ErrorsWhileTheLinkTrainsAndCongestionAreNoFault) {
  set_state(PortState::down);
  set_state(PortState::active);
  for (uint64_t i = 0; i < 10; ++i) count(Counter::symbol_errors, 100 * i, 1s);
  for (uint64_t i = 0; i < 10; ++i) count(Counter::transmit_wait, 100 * i);
  EXPECT_EQ(faults(), "");
}

}  // namespace
}  // namespace fabricprobe
