#include "tests/unit/sweep/sweep_fixture.hpp"

namespace fabricprobe {
namespace {

// The first step of a check of two hosts that loads both ports of a card.
class WholeCard : public testing::Test {
 protected:
  WholeCard() {
    for (const auto& host : plan_.participants()) {
      auto& ports = findings_.hosts.emplace_back(CheckResults::Host{.name = host.view.name}).ports;
      for (const auto& port : host.view.ports) ports.push_back({port.id});
    }
    judge_.emplace(findings_, plan_.participants(), std::make_shared<Cluster>(Members({"n0", "n1"})), 1);
    judge_->enter(step_);
  }

  // Each port gives that share of what is expected of it, or is skipped for 0. Says which then pass.
  std::vector<bool> measure(std::array<double, 2> shares, Duration latency = 2us) {
    std::vector<std::vector<ProbeResult>> results;
    for (const auto& meeting : step_.meetings) {
      auto task = judge_->task_for(meeting);
      task.tuning = Tuning{.ports_on_slot = meeting.ports_on_slot};
      const MeetingRules rules{
          .duration = 20ms, .pass_ratio = 0.9, .path_for = [](const PortId&) { return Path(); }};
      auto probe =
          plan_meeting(task, rules, plan_.participants()[0].view, plan_.participants()[1].view).front();
      probe.light_done({});
      if (const double share = shares.at(results.size()); share > 0) {
        probe.transfer_done(transfer_at(probe, share), {});
      } else {
        probe.stop({Reason::lease});
      }
      results.push_back({probe.result()});
      results.back().front().latency = latency;
    }
    judge_->record(step_, results, 0.9, Time(1h));
    return {findings_.links.at(0).passed(), findings_.links.at(1).passed()};
  }

  SweepPlan plan_ = plan_for(made_up_hosts(2), {.whole_cards = true});
  SweepStep step_ = plan_.steps(0).front();
  CheckResults findings_;
  std::optional<SweepJudge> judge_;
};

TEST_F(WholeCard, EachPortIsExpectedToGetHalfOfTheSlot) {
  EXPECT_THAT(measure({1, 1}), testing::ElementsAre(true, true));
  EXPECT_NEAR(findings_.links[0].expected, pcie_rate({32, 16}).bytes_per_second / 2, 1e6);
  EXPECT_EQ(findings_.exit_code(), 0);
}

TEST_F(WholeCard, AnUnevenShareOfAFullSlotPasses) {
  EXPECT_THAT(measure({1.3, 0.7}), testing::ElementsAre(true, true));
}

TEST_F(WholeCard, APortThatIsSlowBesideAnOrdinaryOneFails) {
  EXPECT_THAT(measure({1, 0.82}), testing::ElementsAre(true, false));
  EXPECT_EQ(findings_.exit_code(), 1);
}

TEST_F(WholeCard, OneFailureThatCannotBeRepeatedIsNoVerdict) {
  measure({1, 0.5});
  measure({0, 0});
  EXPECT_TRUE(findings_.links[0].passed());
  EXPECT_EQ(findings_.exit_code(), 2);
  measure({1, 0.5});
  measure({0, 0});
  EXPECT_EQ(findings_.exit_code(), 1);
}

TEST_F(WholeCard, ASoakKeepsAFailureAndTheLowestReading) {
  measure({0.95, 0.5});
  measure({0.95, 0.5});
  judge_->end_pass();
  EXPECT_THAT(measure({1, 1}), testing::ElementsAre(true, false));
  EXPECT_NEAR(findings_.links[0].bandwidth / findings_.links[0].expected, 0.95, 0.001);
}

TEST_F(WholeCard, AFailureIsUnmeasuredIfAHostDropsOutBeforeTheRepeat) {
  measure({1, 0.5});
  std::vector<std::vector<ProbeResult>> nothing(step_.meetings.size());
  judge_->record(step_, nothing, 0.9, Time(1h));
  judge_->end_pass();
  EXPECT_TRUE(findings_.links[1].unmeasured());
  EXPECT_THAT(findings_.details[findings_.links[1].detail], testing::HasSubstr("failed once (slow)"));
}

TEST_F(WholeCard, AnEarlierBlipDoesNotConfirmAFailure) {
  measure({1, 0.5});
  measure({1, 1});
  judge_->end_pass();
  measure({1, 0.5});
  judge_->conclude();
  EXPECT_TRUE(findings_.links[1].unmeasured());
}

TEST_F(WholeCard, AnInterruptedCheckFailsOnlyWhatWasRepeated) {
  measure({1, 0.5});
  measure({0.5, 0.5});
  judge_->conclude();
  EXPECT_TRUE(findings_.links[0].unmeasured());
  EXPECT_TRUE(findings_.links[1].failed());
}

TEST_F(WholeCard, ASoakKeepsTheWorstReadingsAcrossAFailureThatPassesOnARepeat) {
  measure({0.95, 1}, 5us);
  judge_->end_pass();
  measure({0.5, 1}, 9us);
  EXPECT_THAT(measure({1, 1}, 3us), testing::ElementsAre(true, true));
  EXPECT_NEAR(findings_.links[0].bandwidth / findings_.links[0].expected, 0.95, 0.001);
  EXPECT_FLOAT_EQ(findings_.links[0].latency, 5e-6F);
  EXPECT_FLOAT_EQ(findings_.links[1].latency, 9e-6F);
}

TEST_F(WholeCard, ASoakShowsTheWorstReadingsOfAFailedLink) {
  measure({1, 0.5});
  measure({1, 0.5});
  judge_->end_pass();
  measure({1, 0.4}, 9us);
  measure({1, 1}, 3us);
  EXPECT_NEAR(findings_.links[1].bandwidth / findings_.links[1].expected, 0.4, 0.001);
  EXPECT_FLOAT_EQ(findings_.links[1].latency, 9e-6F);
}

}  // namespace
}  // namespace fabricprobe
