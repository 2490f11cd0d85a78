// `status`, `check`, the page and the metrics show one list of findings.

#include <gmock/gmock.h>

#include "exporter/core/messages/messages.hpp"
#include "exporter/core/sweep/sweep_judge.hpp"
#include "exporter/report/node_status/documents.hpp"
#include "exporter/report/node_status/html.hpp"
#include "exporter/report/node_status/metrics.hpp"
#include "exporter/report/node_status/status_page.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

using testing::HasSubstr;

class OneHealth : public testing::Test {
 protected:
  static constexpr std::string_view kConfig =
      "peers: n[1-4]\nprobe: {quiet_period: 0, memory: [host, cuda]}\nports: {expected_rate: 400G, "
      "expected_mtu: 4096}";

  // Conditions come about through the hardware. The rest is as probes left it before a restart.
  void break_port(Reason reason) {
    auto& report = self->scan().ports[1];
    if (reason == Reason::port_down) pull_cable(report);
    if (reason == Reason::low_rate) report.port.rate = Rate::gigabits(200);
    if (reason == Reason::low_mtu) report.port.mtu = 1024;
    if (reason == Reason::pcie) report.port.pcie = PcieLink{32, 8};
    if (reason == Reason::nic_error) report.setup = Problem{reason, "a call to its driver hangs"};
    if (reason == Reason::port_missing) self->ports.pop_back();
    self->scan();
    for (uint64_t i = 0; i < 6 && (reason == Reason::flapping || reason == Reason::link_errors); ++i) {
      Counters counters;
      counters[reason == Reason::flapping ? Counter::link_downs : Counter::symbol_errors] =
          CounterValue{20 * i};
      self->node.sample_counters({"mlx5_1"}, counters, self->now += 5s);
    }
    if (is_port_state(reason)) return;
    auto state = self->node.state();
    const bool of_gpu = reason == Reason::gpu_path || reason == Reason::gpu_slot;
    state.faults = {{.port = {"mlx5_1"},
                     .reason = reason,
                     .direction = Direction::transmit,
                     .transfer = TransferKind{.memory = of_gpu ? Memory::cuda : Memory::host},
                     .since = self->now - 1min}};
    self->node.restore(state, self->now);
  }

  Overview overview() {
    self->node.review(self->now);
    return {.node = self->node, .now = {self->now, WallTime(1'800'000'000s)}, .last_scan = self->now};
  }

  // Of a check that measures nothing, with what the node tells it over the wire.
  CheckResults check() {
    const auto now = overview().now;
    const auto told =
        std::get<Measured>(decode(encode(Measured{.node = {.node = self->view()},
                                                  .findings = dated(self->node.findings(), now)}))
                               .value());
    const std::vector<Participant> hosts{
        {.view = told.node.node, .ports = {0, 1}, .findings = undated(told.findings, now)}};
    CheckResults findings{.hosts = {{.name = "n1", .ports = {{{"mlx5_0"}}, {{"mlx5_1"}}}}}};
    SweepJudge(findings, hosts, std::make_shared<Cluster>(Members({"n1"})), 1).conclude();
    return findings;
  }

  std::optional<TestNode> self{std::in_place, "n1", kConfig};
};

TEST_F(OneHealth, AllViewsAgreeOnEveryReasonForAFault) {
  constexpr std::array kOnlyWarnings{
      Reason::rate_understated, Reason::not_listed,      Reason::config_rejected,
      Reason::state_unsaved,    Reason::slow_under_load, Reason::below_peers,
      Reason::bit_errors,       Reason::pause_storm,     Reason::pcie_errors};
  for (const auto reason : values_of<Reason>()) {
    if (is_skip(reason) || std::ranges::contains(kOnlyWarnings, reason)) continue;
    SCOPED_TRACE(name_of(reason));
    self.emplace("n1", kConfig);
    break_port(reason);

    const auto health = status_document(overview())["health"];
    const std::string line = health["summary"];
    EXPECT_EQ(health["state"], "fault");
    EXPECT_THAT(line, testing::StartsWith(fmt::format("mlx5_1:1 {}", name_of(reason))));
    EXPECT_THAT(status_page(overview(), ""),
                testing::AllOf(HasSubstr(">1 fault<"), HasSubstr(escape_html(line))));
    EXPECT_THAT(
        render_metrics(overview(), {}),
        testing::AllOf(HasSubstr("health{state=\"fault\"} 1"),
                       HasSubstr(fmt::format(R"(port_fault{{device="mlx5_1",port="1",rail="1",reason="{}")",
                                             name_of(reason)))));
    const auto findings = check();
    ASSERT_EQ(findings.suspects.size(), 1);
    EXPECT_EQ(describe(findings.suspects[0].fault), line);
    EXPECT_EQ(findings.suspects[0].fault.since, self->node.faults()[0].since);
    EXPECT_EQ(findings.exit_code(), 1);
  }
}

TEST_F(OneHealth, AllViewsAgreeOnAWarning) {
  self->ports[1].setup = Problem{Reason::local_setup, "the memlock limit is 64 KiB"};
  self->scan();
  const auto status = status_document(overview());
  EXPECT_EQ(status["health"]["state"], "warning");
  EXPECT_EQ(status["warnings"][0]["summary"], "mlx5_1:1 local_setup (the memlock limit is 64 KiB)");
  EXPECT_TRUE(status["faults"].empty());
  EXPECT_THAT(status_page(overview(), ""), HasSubstr(">1 warning<"));
  EXPECT_THAT(render_metrics(overview(), {}),
              HasSubstr(R"(port_warning{device="mlx5_1",port="1",rail="1",reason="local_setup"} 1)"));
  EXPECT_EQ(check().warnings.size(), 1);
  EXPECT_TRUE(check().suspects.empty());
}

TEST_F(OneHealth, OkMeansThatSomethingWasFoundWell) {
  const auto state = [&] { return status_document(overview())["health"]["state"]; };
  self->scan();
  EXPECT_EQ(state(), "ok");
  for (const auto* peer : {"n2", "n3", "n4"})
    self->node.missed(peer, {Reason::key_mismatch, "the cluster keys differ"}, self->now);
  EXPECT_THAT(self->warnings(), testing::ElementsAre("unnamed key_mismatch"));
  self->meet_healthy("n2");
  EXPECT_EQ(state(), "ok");

  self->configure("peers: n[2-4]\nprobe: {quiet_period: 0}");
  EXPECT_THAT(self->warnings(), testing::ElementsAre("unnamed not_listed"));

  self->configure("probe: {quiet_period: 0}");
  for (int i = 0; i < 3; ++i) {
    auto probe = self->plan(*self).front();
    probe.light_done({.problem = Problem{Reason::unreachable}});
    self->node.observe(probe.result(), Role::initiator, self->now);
  }
  EXPECT_THAT(self->warnings(), testing::ElementsAre("mlx5_0:1 unreachable"));

  self.emplace("n1", kConfig);
  for (auto& report : self->ports) pull_cable(report);
  self->scan();
  EXPECT_EQ(state(), "warning");
}

TEST_F(OneHealth, StaleReadingOrDoubtIsUnknownButHidesNoFault) {
  const auto state_after = [&](Duration silence) {
    auto seen = overview();
    seen.last_scan = self->now - silence;
    return status_document(seen)["health"]["state"];
  };
  self->scan();
  EXPECT_EQ(state_after(2min), "unknown");
  self->node.restore({.in_doubt = true}, self->now);
  EXPECT_EQ(state_after(0s), "unknown");
  break_port(Reason::port_down);
  EXPECT_EQ(state_after(2min), "fault");
}

}  // namespace
}  // namespace fabricprobe
