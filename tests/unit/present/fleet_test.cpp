#include "exporter/report/fleet_status/fleet.hpp"

#include <gmock/gmock.h>

#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/report/node_status/documents.hpp"

namespace fabricprobe {
namespace {

FleetStatus::Answer node_with(int number, const std::vector<Fault>& findings = {}) {
  const auto name = fmt::format("gpu{:04}", number);
  Json status{{"node", name}, {"pause", nullptr}};
  status["ports"] = status["faults"] = status["warnings"] = Json::array();
  status["health"]["state"] = std::ranges::any_of(findings, &Fault::drains) ? "fault"
                              : findings.empty()                            ? "ok"
                                                                            : "warning";
  for (const auto& finding : findings)
    status[finding.warning ? "warnings" : "faults"].push_back(fault_document(finding, Now()));
  return {name, status};
}

Fault slow_port(double share) {
  return {.port = {"mlx5_0"},
          .rail = "0",
          .evidence = {.measured = Rate::gigabits(400 * share), .expected = Rate::gigabits(400)}};
}

TEST(FleetStatus, ExitsAsOneNodeWould) {
  const FleetStatus::Answer dead{"gpu0009", error("connection refused")};
  auto warning = slow_port(0.5);
  warning.warning = true;
  EXPECT_EQ(FleetStatus::of({node_with(1), node_with(2, {warning})}).exit_code(), 0);
  EXPECT_EQ(FleetStatus::of({node_with(1), dead}).exit_code(), 2);
  EXPECT_EQ(FleetStatus::of({node_with(1, {slow_port(0.5)}), dead}).exit_code(), 1);
  EXPECT_EQ(FleetStatus::of({{"gpu0001", Json{{"node", 1}}}}).exit_code(), 2);
}

TEST(FleetStatus, OneCauseIsOneLineAndTheWorstComesFirst) {
  const Fault outage{.port = {"mlx5_5"},
                     .rail = "5",
                     .reason = Reason::port_down,
                     .blame = Blame::switch_,
                     .neighbor = SwitchPort{"leaf\x1b[2J", "1"}};
  const Fault link{.port = {"mlx5_1"}, .rail = "1", .blame = Blame::path, .peer = "gpu0001"};
  const Fault cable{
      .port = {"mlx5_1"}, .rail = "1", .blame = Blame::path, .cable = Cable{"b", "a", "b", "", "", true}};
  const auto screen = fleet_screen(
      FleetStatus::of({node_with(1, {slow_port(0.8)}), node_with(2, {slow_port(0.3), cable}),
                       node_with(3, {outage, link}), node_with(4, {outage, cable}), node_with(5, {outage})}),
      200);
  auto lines = split(screen, "\n");
  std::erase_if(lines, [](std::string_view line) { return line.starts_with("next:"); });
  EXPECT_THAT(lines, testing::ElementsAre(
                         "FAULT: 0 of 5 nodes ok, 5 with a fault",
                         "fault   leaf?[2J: port_down on several nodes at once; on 3 nodes, gpu[0003-0005]",
                         "fault   gpu0002 mlx5_0:1 slow (120 Gb/s of 400 Gb/s)",
                         "fault   gpu0001 mlx5_0:1 slow (320 Gb/s of 400 Gb/s)",
                         "warning rail 1, the cable from a to b: slow; on 2 nodes, gpu[0002,0004]"));
}

TEST(FleetStatus, FitsOneScreenHoweverMuchIsWrong) {
  std::vector<FleetStatus::Answer> answers;
  for (int i = 0; i < 1000; ++i) {
    auto warning = slow_port(0.9);
    warning.warning = true;
    auto& answer = answers.emplace_back(node_with(i, {i % 3 == 0 ? slow_port(0.5) : warning}));
    (*answer.status)["left_in_service"] = i % 3 == 0;
    if (i % 7 == 0) (*answer.status)["pause"] = {{"reason", fmt::format("câblage {}", i)}};
    if (i % 20 == 0) answer.status = error("no answer in time");
  }
  const auto screen = fleet_screen(FleetStatus::of(answers), 80);
  EXPECT_LE(split(screen, "\n").size(), 24);
  EXPECT_THAT(split(screen, "\n"), testing::Each(testing::SizeIs(testing::Le(80))));
  EXPECT_THAT(screen, testing::HasSubstr("Unreachable (no answer in time): 50 nodes, gpu[0000,0020,"));
}

TEST(FoldHostlist, ExpandsToTheSameHosts) {
  EXPECT_EQ(fold_hostlist({"n10", "n9", "n8", "login", "r1n01-ib", "r1n02-ib", "10.0.0.1", "10.0.0.3",
                           "fd00::1", "fd00::2"}),
            "10.0.0.[1,3],fd00::1,fd00::2,login,n[8-10],r1n[01-02]-ib");
  Random random(1);
  std::set<std::string> hosts;
  while (hosts.size() < 200) hosts.insert(fmt::format("n{:0{}}", random.next() % 150, 1 + random.next() % 3));
  EXPECT_THAT(expand_hostlist(fold_hostlist({hosts.begin(), hosts.end()})).value(),
              testing::UnorderedElementsAreArray(hosts));
}

}  // namespace
}  // namespace fabricprobe
