#include "exporter/core/sweep/crowding.hpp"

#include <ranges>

#include "tests/unit/sweep/sweep_fixture.hpp"

namespace fabricprobe {
namespace {

class CrowdedRounds : public testing::Test {
 protected:
  CrowdedRounds() {
    for (const auto& host : plan_.participants()) {
      auto& ports = findings_.hosts.emplace_back(CheckResults::Host{.name = host.view.name}).ports;
      for (const auto& port : host.view.ports) ports.push_back({port.id});
    }
    judge_.emplace(findings_, plan_.participants(),
                   std::make_shared<Cluster>(Members({"n0", "n1", "n2", "n3"})), 1);
  }

  // The links of n0 end in `trouble` when crowded, and all pass alone. Returns the crowded step.
  SweepStep play(size_t round, Reason trouble) {
    auto steps = plan_.steps(round);
    for (auto& step : steps) judge_->enter(step);
    const auto crowded = crowding_.crowd(steps, TransferKind());
    std::vector<std::vector<ProbeResult>> results;
    for (const auto& meeting : crowded.meetings) {
      auto& list = results.emplace_back(meeting.links.size());
      for (size_t i = 0; i < list.size(); ++i) {
        list[i].reached = true;
        list[i].ends[Role::initiator].port = plan_.participants()[0].view.ports[meeting.links[i].port].id;
        if (meeting.initiator == 0 || meeting.responder == 0) list[i].problem = Problem{trouble};
        findings_.links[meeting.links[i].index].reason.reset();
      }
    }
    crowding_.sift(crowded, results);
    standing_ = std::ranges::distance(results | std::views::join);
    crowding_.end_round();
    return crowded;
  }

  static std::vector<uint32_t> rails_at_once(const SweepStep& step, bool with_first_host) {
    std::vector<uint32_t> rails;
    for (const auto& meeting : step.meetings) {
      if ((meeting.initiator == 0 || meeting.responder == 0) == with_first_host)
        rails.push_back(meeting.rails_at_once);
    }
    return rails;
  }

  SweepPlan plan_ = plan_for(made_up_hosts(4), {});
  CheckResults findings_;
  std::optional<SweepJudge> judge_;
  Crowding crowding_{findings_, plan_.participants()};
  ptrdiff_t standing_ = 0;
};

TEST_F(CrowdedRounds, HostThatKeepsFallingShortGetsFewerRailsAndTheOnlyWarning) {
  EXPECT_THAT(rails_at_once(play(0, Reason::slow), true), testing::ElementsAre(2, 2));
  EXPECT_EQ(standing_, 4);
  play(1, Reason::slow);
  const auto third = play(2, Reason::slow);
  EXPECT_THAT(rails_at_once(third, true), testing::ElementsAre(1, 1));
  EXPECT_THAT(rails_at_once(third, false), testing::ElementsAre(2, 2));

  crowding_.conclude();
  ASSERT_EQ(findings_.warnings.size(), 1);
  EXPECT_EQ(findings_.warnings[0].host, 0);
  EXPECT_THAT(describe(findings_.warnings[0].fault), testing::HasSubstr("mlx5_0:1, mlx5_1:1"));
}

TEST_F(CrowdedRounds, OneRoundWarnsOfNeitherHost) {
  play(0, Reason::slow);
  crowding_.conclude();
  EXPECT_TRUE(findings_.warnings.empty());
}

TEST_F(CrowdedRounds, WrongBytesStandWhateverTheLoad) {
  play(0, Reason::corrupt);
  EXPECT_EQ(standing_, 8);
}

}  // namespace
}  // namespace fabricprobe
