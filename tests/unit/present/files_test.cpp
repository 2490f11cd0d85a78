#include <nlohmann/json.hpp>

#include "tests/unit/present/shown.hpp"

namespace fabricprobe {
namespace {

nlohmann::json json_report(const CheckResults& findings) {
  return nlohmann::json::parse(shown(findings, {.format = ReportFormat::json}));
}

void expect_fields(const nlohmann::json& record, const char* fields) {
  const auto wanted = nlohmann::json::parse(fields);
  for (const auto& [name, value] : wanted.items()) EXPECT_EQ(record.at(name).dump(), value.dump()) << name;
}

TEST(JsonReport, TellsPassFromFailFromUnmeasured) {
  const auto links = json_report(made_up::troubled({})).at("links");
  ASSERT_EQ(links.size(), 24);
  expect_fields(links[0], R"({"pass":false, "reason":"unreachable", "blame":"path", "attempts":3,
      "failed_attempts":3, "bandwidth_bytes_per_second":null, "latency_seconds":null})");
  expect_fields(links[1], R"({"pass":null, "reason":"busy", "blame":null,
      "detail":"mlx5_0:1 carries a job's traffic"})");
  expect_fields(links[2],
                R"({"peer":"gpu004", "peer_device":null, "peer_port":null, "peer_numa_node":null})");
  expect_fields(links[3], R"({"node":"gpu001", "device":"mlx5_1", "port":1, "rail":"1", "peer":"gpu002",
      "peer_device":"mlx5_1", "operation":"write", "memory":"host", "expected_bytes_per_second":12e9,
      "latency_seconds":4.2e-6, "pass":true, "reason":null, "blame":null, "numa_node":1, "detail":null})");
}

TEST(JsonReport, HasSuspectsUnreachableHostsAndSummary) {
  const auto report = json_report(made_up::troubled({}));
  expect_fields(report.at("suspects").at(0),
                R"({"node":"gpu002", "device":"mlx5_1", "direction":"transmit"})");
  expect_fields(report, R"({"unreachable":[{"node":"gpu004", "error":"connection refused"}]})");
  expect_fields(report.at("summary"), R"({"passed":5, "failed":3, "unmeasured":16, "exit_code":1})");
}

TEST(JsonReport, KeepsHostileTextAndReplacesInvalidUtf8) {
  const auto valid = made_up::kHostile.substr(0, made_up::kHostile.size() - 1);
  EXPECT_EQ(json_report(made_up::hostile({}))["links"][0]["detail"].get<std::string>(), valid + "\uFFFD");
}

TEST(CsvReport, HasAHeaderAndALineForEachLink) {
  const auto text = shown(made_up::troubled({}), {.format = ReportFormat::csv});
  EXPECT_THAT(text, testing::StartsWith("node,device,port,numa_node,rail,peer,"));
  EXPECT_THAT(
      text, HasSubstr("\r\ngpu001,mlx5_0,1,0,0,gpu004,,,,write,host,,12000000000.0,,,peer_away,,,1,0,\r\n"));
  EXPECT_EQ(std::ranges::count(text, '\n'), 25);
}

TEST(CsvReport, QuotesTextAndDisarmsFormulas) {
  const std::map<std::string, std::string> cells{
      {"=1+1", "'=1+1"},    {"+1", "'+1"},        {"-1", "'-1"},          {"@a", "'@a"},
      {"\ta", "\"'\ta\""},  {"\ra", "\"'\ra\""},  {"a,b", "\"a,b\""},     {"a\"b", R"("a""b")"},
      {"a\nb", "\"a\nb\""}, {"a;=1", "\"a;=1\""}, {"\x1b[m\xff", "?[m?"}, {"a-1", "a-1"}};
  auto findings = made_up::healthy({.hosts = 2});
  for (const auto& [name, cell] : cells) {
    findings.hosts[0].name = name;
    EXPECT_THAT(shown(findings, {.format = ReportFormat::csv}), HasSubstr("\r\n" + cell + ",mlx5_0,"));
  }
}

TEST(HtmlReport, HasNoMarkupFromHosts) {
  const auto page = shown(made_up::hostile({}), {.format = ReportFormat::html});
  EXPECT_TRUE(is_plain_text(page));
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<img")), Not(HasSubstr("<!--"))));
}

TEST(HtmlReport, StaysSmallHoweverManyHostsThereAre) {
  auto findings = made_up::healthy({});
  findings.hosts.resize(20'000, {.name = "idle"});
  EXPECT_LT(shown(findings, {.format = ReportFormat::html}).size(), 200'000);
}

TEST(Reports, CopeWithNothingMeasured) {
  const CheckResults findings{.hosts = {{.name = "n1", .unreachable = "no route"}}};
  for (const auto format : {ReportFormat::table, ReportFormat::json, ReportFormat::html}) {
    EXPECT_THAT(shown(findings, {.format = format}), HasSubstr("no route"));
  }
  EXPECT_TRUE(json_report(findings).at("links").empty());
}

}  // namespace
}  // namespace fabricprobe
