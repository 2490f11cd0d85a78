#include <gmock/gmock.h>

#include <functional>

#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

// Four ports of 400 Gb/s, which are read every 30 s. The first is the one that wears out.
class PhysicalFindings : public testing::Test {
 protected:
  PhysicalFindings() {
    for (auto& port : counters) {
      port = {.pause_sent = PauseTimes(8), .pause_received = PauseTimes(8)};
      for (const auto counter : values_of<Counter>()) {
        if (counter >= Counter::fec_corrected_bits) port.events[counter] = 1'000'000;
      }
    }
    self.scan();
    read();
  }
  using PauseTimes = std::vector<PauseTime>;

  // Returns the findings after the last reading.
  std::string read(int readings = 1, const std::function<void()>& before_each = [] {}) {
    for (; readings > 0; --readings) {
      self.now += interval;
      before_each();
      for (size_t i = 0; i < counters.size(); ++i) {
        auto& bits = counters[i].events[Counter::fec_corrected_bits];
        bits += static_cast<uint64_t>(ratios[i] * 425e9 * to_seconds(interval));
        self.node.sample_physical(self.ports[i].port.id, counters[i], self.now);
        self.node.sample_counters(self.ports[i].port.id, {}, self.now);
      }
      self.node.review(self.now);
      changes += self.node.take_events().size();
    }
    std::string text;
    for (const auto& finding : self.node.findings())
      text += (text.empty() ? "" : ", ") + TestNode::text_of(finding) + (finding.warning ? "?" : "");
    return text;
  }
  std::function<void()> rising(Counter counter, uint64_t by = 1) {
    return [=, this] { counters[0].events[counter] += by; };
  }
  std::function<void()> pausing(double share, size_t priorities = 1) {
    return [=, this] {
      for (size_t i = 0; i < priorities; ++i) counters[0].pause_sent[i] += share * interval;
    };
  }
  const PortConditions& conditions() const { return self.node.ports()[0].conditions; }

  TestNode self{"n1", "probe: {quiet_period: 0}", 4};
  std::array<PhysicalCounters, 4> counters;
  std::array<double, 4> ratios{};
  Duration interval = 30s;
  size_t changes = 0;  // findings raised or cleared
};

TEST_F(PhysicalFindings, EachTakesFiveReadingsAndClearsAfterTenCleanMinutes) {
  const std::vector<std::pair<std::function<void()>, std::string>> causes{
      {rising(Counter::fec_uncorrectable_blocks), "link_errors"},
      {rising(Counter::uncorrected_symbols, 10), "link_errors"},
      {rising(Counter::fec_corrected_bits, 1'000'000'000), "bit_errors?"},
      {pausing(0.95), "pause_storm?"},
      {rising(Counter::pause_storms), "pause_storm?"},
      {rising(Counter::pcie_correctable), "pcie_errors?"},
      {rising(Counter::pcie_bridge_nonfatal), "pcie_errors?"}};
  for (const auto apart : {30s, 60s}) {
    interval = apart;
    for (const auto& [cause, finding] : causes) {
      changes = 0;
      EXPECT_EQ(read(4, cause), "");
      EXPECT_EQ(read(1, cause), "mlx5_0:1 " + finding);
      EXPECT_EQ(read(10min / apart), "mlx5_0:1 " + finding);
      EXPECT_EQ(read(), "");
      EXPECT_EQ(changes, 2);
    }
  }
}

TEST_F(PhysicalFindings, OneBurstAndWhatTheStandardsAllowAreNoFinding) {
  read(1, rising(Counter::fec_uncorrectable_blocks, 1'000'000));
  read(1, rising(Counter::pcie_correctable, 1'000'000));
  read(60, rising(Counter::fec_corrected_blocks, 1'000'000));
  read(60, rising(Counter::uncorrected_symbols, 3));
  for (int i = 0; i < 20; ++i) {
    read(1, rising(Counter::fec_uncorrectable_blocks));
    read(9);
  }
  EXPECT_EQ(changes, 0);
}

TEST_F(PhysicalFindings, ACauseThatComesAndGoesIsOneFinding) {
  for (int i = 0; i < 20; ++i) {
    read(5, rising(Counter::fec_uncorrectable_blocks));
    read(15);
  }
  EXPECT_EQ(changes, 1);
}

TEST_F(PhysicalFindings, TheRatioIsOfTheBitsOnTheWireAndMayHoverAroundItsLimit) {
  EXPECT_FALSE(conditions().physical().raw_bit_error_ratio());
  ratios.fill(0.9e-5);
  EXPECT_EQ(read(30), "");
  EXPECT_NEAR(conditions().physical().raw_bit_error_ratio().value(), 0.9e-5, 1e-9);
  ratios[0] = 1.1e-5;
  EXPECT_EQ(read(5), "mlx5_0:1 bit_errors?");
  ratios[0] = 0.9e-5;
  EXPECT_EQ(read(60), "mlx5_0:1 bit_errors?");
  ratios[0] = 0.4e-5;
  EXPECT_EQ(read(21), "");
}

TEST_F(PhysicalFindings, ARatioFarAboveLikePortsIsAWarningOnlyAboveTheFloor) {
  ratios = {5e-7, 0, 1e-13, 1e-12};
  EXPECT_EQ(read(30), "");
  ratios = {3e-6, 1e-12, 1e-7, 1e-7};
  EXPECT_EQ(read(30), "");
  ratios = {3e-6, 1e-12, 1e-9, 1e-7};
  EXPECT_EQ(read(6), "mlx5_0:1 bit_errors?");
  EXPECT_THAT(describe(self.node.findings().at(0)),
              testing::HasSubstr("ratio of 3.0e-06 where like ports have 1.0e-09"));

  self.ports[1].port.model = self.ports[2].port.model = "ConnectX-5";
  self.scan();
  EXPECT_EQ(read(21), "");
}

TEST_F(PhysicalFindings, BackPressureIsNoStorm) {
  read(30, pausing(0.6, 8));
  read(30, [this] { counters[0].pause_received[3] += interval; });
  EXPECT_EQ(changes, 0);
}

TEST_F(PhysicalFindings, APortCanHaveSeveralWarnings) {
  ratios[0] = 1e-4;
  const auto all = [this] {
    pausing(1)();
    rising(Counter::pcie_fatal)();
  };
  EXPECT_EQ(read(5, all), "mlx5_0:1 bit_errors?, mlx5_0:1 pause_storm?, mlx5_0:1 pcie_errors?");
}

TEST_F(PhysicalFindings, ResetsAndValuesThatComeAndGoAreNoErrors) {
  const auto whole = counters[0];
  for (int i = 0; i < 10; ++i) {
    read(1, [&] { counters[0] = {}; });
    read(1, [&] {
      counters[0] = whole;
      counters[0].events[Counter::fec_corrected_bits] = 0;
      counters[0].pause_sent.assign(8, 1000h);
    });
  }
  read(10, [&] {
    for (auto& [counter, value] : counters[0].events) value /= 2;
    counters[0].pause_sent[0] /= 2;
  });
  EXPECT_EQ(changes, 0);
  EXPECT_FALSE(conditions().physical_errors_rise());
}

TEST_F(PhysicalFindings, AFindingOutlastsAResetAndClearsIfItsCounterVanishes) {
  read(5, rising(Counter::pcie_correctable));
  counters[0].events[Counter::pcie_correctable] = 0;
  EXPECT_EQ(read(30, rising(Counter::pcie_correctable)), "mlx5_0:1 pcie_errors?");
  counters[0] = {};
  EXPECT_EQ(read(21), "");
  EXPECT_EQ(changes, 2);
}

TEST_F(PhysicalFindings, TheCableIsNotJudgedWhileItIsDownOrTrains) {
  const auto errors = rising(Counter::fec_uncorrectable_blocks);
  ratios[0] = 1e-2;
  pull_cable(self.ports[0]);
  self.scan();
  read(10, errors);
  self.ports[0] = healthy_port(0);
  self.scan();
  EXPECT_EQ(read(1, errors), "");
  EXPECT_FALSE(conditions().physical().raw_bit_error_ratio());
  EXPECT_FALSE(conditions().physical_errors_rise());
  EXPECT_EQ(read(5, errors), "mlx5_0:1 link_errors");
}

TEST_F(PhysicalFindings, ACableThatWasChangedDuringAPauseStartsAfresh) {
  ratios[0] = 1e-4;
  read(5, rising(Counter::fec_uncorrectable_blocks));
  self.node.set_paused(true);
  pull_cable(self.ports[0]);
  self.scan().ports[0] = healthy_port(0);
  self.scan().node.accept_repair(self.ports[0].port.id, self.now);
  ratios[0] = 0;
  EXPECT_EQ(read(), "");
}

TEST_F(PhysicalFindings, ErrorsRiseIfSeveralReadingsHaveUncorrectedOnesOrWithTheWarning) {
  ratios[0] = 1e-8;
  read(1, rising(Counter::pcie_correctable));
  EXPECT_FALSE(conditions().physical_errors_rise());
  read(2, rising(Counter::fec_uncorrectable_blocks, 2));
  EXPECT_FALSE(conditions().physical_errors_rise());
  read(1, rising(Counter::fec_uncorrectable_blocks, 2));
  EXPECT_TRUE(conditions().physical_errors_rise());
  EXPECT_EQ(
      conditions().counters_moved(),
      (std::map<Counter, uint64_t>{{Counter::fec_uncorrectable_blocks, 6}, {Counter::pcie_correctable, 1}}));
  read(21);
  EXPECT_FALSE(conditions().physical_errors_rise());
  ratios[0] = 1e-4;
  read(5);
  EXPECT_TRUE(conditions().physical_errors_rise());
}

}  // namespace
}  // namespace fabricprobe
