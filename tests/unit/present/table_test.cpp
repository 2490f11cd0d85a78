#include "tests/unit/present/shown.hpp"

namespace fabricprobe {
namespace {

TEST(Matrix, ShowsTheWorstOfEachPairAsANumber) {
  EXPECT_THAT(shown(made_up::troubled({})), HasSubstr("        gpu001  gpu002  gpu003  gpu004 \n"
                                                      "gpu001       -       X      97?      ? \n"
                                                      "gpu002      45!      -      45!      ? \n"
                                                      "gpu003      96?     97?      -       ? \n"));
}

TEST(Matrix, ReadPutsThePeerInTheSendersRow) {
  auto findings = made_up::healthy({.hosts = 2, .rails = 1, .kinds = {TransferKind{Operation::read}}});
  made_up::fail(findings.links.front(), 0.5F, Blame::unknown);
  const auto text = shown(findings);
  EXPECT_THAT(text, ContainsRegex("\ngpu002 +50! +- \n"));
  EXPECT_THAT(text, HasSubstr("gpu002 mlx5_0:1 -> gpu001 mlx5_0:1  read FAIL slow, 48 Gb/s of 96 Gb/s"));
}

TEST(Matrix, AFailingLoopbackIsListedAndBlamesNoCable) {
  auto findings = made_up::healthy({.hosts = 2, .rails = 1});
  findings.links.front().peer = 0;
  made_up::fail(findings.links.front(), 0.5F, Blame::local);
  EXPECT_THAT(shown(findings),
              ContainsRegex("Failing loopbacks.*gpu001 mlx5_0:1 \\(loopback\\).*no cable takes part"));
}

TEST(Matrix, ShrinksToMarksAndThenToBlocks) {
  EXPECT_THAT(shown(made_up::troubled({.hosts = 40})), HasSubstr("\ngpu002  4   4 4 4"));
  const auto blocks = shown(made_up::troubled({.hosts = 256}));
  EXPECT_THAT(blocks, HasSubstr("\ngpu001..004 X444"));
  EXPECT_THAT(blocks, HasSubstr("\ngpu097..100 :" + std::string(39, '.') + "7777."));
  EXPECT_THAT(blocks, HasSubstr("worst of 4 x 4 hosts"));
}

TEST(Matrix, FitsTheTerminal) {
  for (const uint32_t hosts : {2, 13, 18, 47, 93, 94, 300}) {
    const auto findings = made_up::healthy({.hosts = hosts, .rails = 1});
    for (const size_t columns : {40, 80, 100, 200}) {
      std::istringstream lines(shown(findings, {.columns = columns}));
      for (std::string line; std::getline(lines, line) && !line.empty();) {
        EXPECT_TRUE(!line.starts_with("gpu") || line.size() <= columns) << hosts << " hosts: " << line;
      }
    }
  }
}

TEST(Matrix, NumbersHostsWhoseNamesShareNothing) {
  auto findings = made_up::healthy({.hosts = 30, .rails = 1});
  findings.hosts[1].name = "storage-east";
  EXPECT_THAT(shown(findings), HasSubstr("\n 2 storage-east  .   . ."));
}

TEST(Matrix, ShowsRoundTripsWhenThereIsNoBandwidth) {
  const auto text = shown(made_up::healthy({.hosts = 2, .kinds = {std::nullopt}}));
  EXPECT_THAT(text, ContainsRegex("\ngpu001 +- +4.2 \n"));
  EXPECT_THAT(text, HasSubstr("microseconds"));
}

TEST(Matrix, MarksRoundTripsThatPassButStandOut) {
  auto findings = made_up::healthy({.hosts = 30, .rails = 1, .kinds = {std::nullopt}});
  findings.links.front().latency = 13e-6F;
  EXPECT_THAT(shown(findings), HasSubstr("\ngpu001    3 . ."));
}

TEST(Table, ListsLinksWhenFewOrAsked) {
  const auto line =
      ContainsRegex("gpu001 mlx5_1:1 +gpu002 mlx5_1:1 +1 +1,1 +write +92.16 Gb/s +96 Gb/s +4.2us +pass");
  EXPECT_THAT(shown(made_up::healthy({.rails = 4})), line);
  EXPECT_THAT(shown(made_up::healthy({.rails = 5})), Not(line));
  EXPECT_THAT(shown(made_up::healthy({.rails = 5}), {.every_link = true}), line);
}

TEST(Table, LabelsLoopback) {
  auto findings = made_up::healthy({.hosts = 2});
  findings.links.front().peer = 0;
  EXPECT_THAT(shown(findings), HasSubstr("pass (loopback)"));
}

TEST(Table, EndsWithSuspectsThenLinksThenGapsThenSummary) {
  EXPECT_THAT(shown(made_up::troubled({})),
              testing::EndsWith(
                  "Suspects, worst first\n"
                  "  gpu002  mlx5_1:1 slow on transmit (43.2 Gb/s of 96 Gb/s), rail 1\n"
                  "    next: reseat or replace the cable\n\n"
                  "Failing links with no port to blame\n"
                  "  gpu001 mlx5_0:1 -> gpu002 mlx5_0:1  write FAIL unreachable\n"
                  "    next: trace this flow label through the switches, and check the links it takes\n\n"
                  "Unreachable hosts\n"
                  "  gpu004  connection refused\n\n"
                  "Unmeasured\n"
                  "  gpu003  busy, 4 links: mlx5_0:1 carries a job's traffic\n\n"
                  "FAIL: 5 links passed, 3 failed, 16 unmeasured in 2.5s; 1 host unreachable\n"));
}

TEST(Table, CountsTheFailingLinksThatItLeavesOut) {
  auto findings = made_up::healthy({.hosts = 10, .rails = 1});
  for (auto& link : findings.links) made_up::fail(link, 0.5F, Blame::unknown);
  made_up::fail(findings.links.back(), 0.1F, Blame::unknown);
  const auto text = shown(findings);
  EXPECT_THAT(text, HasSubstr("to blame\n  gpu010 mlx5_0:1 -> gpu009"));
  EXPECT_THAT(text, HasSubstr("and 78 more"));
}

TEST(Table, SummaryTellsOfRepeatsAndInterruption) {
  auto findings = made_up::healthy({});
  EXPECT_THAT(shown(findings), HasSubstr("PASS: 24 links passed, 0 failed, 0 unmeasured in 2.5s\n"));
  findings.links.front().failed_attempts = 1;
  findings.interrupted = true;
  EXPECT_THAT(shown(findings), ContainsRegex("INCOMPLETE: .*; 1 passed only on a repeat; interrupted\n"));
}

TEST(Table, HasEscapeCodesOnlyForItsOwnColours) {
  const auto findings = made_up::hostile({});
  EXPECT_TRUE(is_plain_text(shown(findings)));
  EXPECT_THAT(shown(findings, {.colour = true}), AllOf(HasSubstr("\x1b[31m"), Not(HasSubstr("\x1b[2J"))));
}

}  // namespace
}  // namespace fabricprobe
