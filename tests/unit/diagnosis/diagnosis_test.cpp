#include "exporter/core/diagnosis/diagnosis.hpp"

#include <gmock/gmock.h>

namespace fabricprobe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Rate kFullRate = Rate::gigabits(400);
constexpr TransferKind kWrite{Operation::write};
constexpr TransferKind kRead{Operation::read};
constexpr Ability kTransmit = Ability::speed(Memory::host, Direction::transmit);

// The diagnosis of node "a", which has the ports "x" and "y". Peers always call their own ports healthy.
class DiagnosisTest : public testing::Test {
 protected:
  DiagnosisTest() { join({"a", "b", "c", "d", "e"}); }

  void join(std::vector<std::string> names) {
    diagnosis.configure({std::make_shared<Cluster>(Members(std::move(names))), 0, "a"}, 5s, false);
    diagnosis.set_ports({{{"x"}, "0", true}, {{"y"}, "1", true}});
  }

  ProbeResult carry_out(const Task& task) const {
    const auto port = task.ports.empty() ? *task.responder_port : task.ports.front();
    ProbeResult result{.purpose = task.purpose,
                       .ends = {{ProbeEnd{task.initiator, port}, ProbeEnd{task.responder, port}}},
                       .transfer = task.transfer,
                       .flow_label = task.flow_label,
                       .reached = true};
    if (!task.transfer) return result;
    const auto& sender = task.transfer == kRead ? task.responder : task.initiator;
    const auto& receiver = task.transfer == kRead ? task.initiator : task.responder;
    result.expected = kFullRate;
    result.bandwidth = kFullRate;
    result.pass_ratio = 0.9;
    if (is_slow(sender, receiver, port.device)) {
      result.bandwidth = kFullRate * 0.5;
      result.problem = Problem{Reason::slow};
    }
    return result;
  }

  ProbeResult scheduled(const std::string& from, const std::string& to,
                        std::optional<TransferKind> kind = kWrite) {
    return carry_out({.initiator = from, .responder = to, .ports = {{"x"}}, .transfer = kind});
  }

  void observe(const ProbeResult& result) {
    for (const auto role : values_of<Role>()) {
      if (result.ends[role].node == "a") diagnosis.observe(result, role, now);
    }
  }

  void run_for(Duration time) {
    for (const auto end = now + time; now < end; now += 50ms) {
      for (const auto& task : diagnosis.due(now, last_id)) {
        std::array results{carry_out(task)};
        if (all_skipped_as) results.front() = {.purpose = task.purpose, .problem = Problem{*all_skipped_as}};
        observe(results.front());
        diagnosis.task_done(task, results, now);
      }
    }
  }

  void meet_and_inquire(const ProbeResult& result) {
    observe(result);
    run_for(5s);
  }

  // Leaves "x" with a fault on transmit, and repairs it.
  void convict_and_repair() {
    is_slow = [](auto& sender, auto&, auto& port) { return sender == "a" && port == "x"; };
    meet_and_inquire(scheduled("a", "c"));
    ASSERT_THAT(faults(), ElementsAre("x slow transmit"));
    is_slow = nothing_is_slow;
  }

  std::vector<std::string> faults() const {
    std::vector<std::string> lines;
    for (const auto& fault : diagnosis.ports().faults()) {
      lines.push_back(fmt::format("{} {} {}", fault.of_host() ? "host" : fault.port.device,
                                  name_of(fault.reason), name_of(fault.direction)));
    }
    return lines;
  }

  LinkRow link_to(const std::string& peer) const {
    return diagnosis.links().rows(peer, std::array{kWrite}).at(0);
  }

  static bool nothing_is_slow(const std::string&, const std::string&, const std::string&) { return false; }

  // By sender, receiver and port.
  std::function<bool(const std::string&, const std::string&, const std::string&)> is_slow = nothing_is_slow;
  std::optional<Reason> all_skipped_as;  // of the tasks
  Diagnosis diagnosis{1};
  Time now{1h};
  uint64_t last_id = 0;
};

TEST_F(DiagnosisTest, OneLowReadingIsNoFault) {
  auto low = scheduled("a", "c");
  low.problem = Problem{Reason::slow};
  meet_and_inquire(low);
  EXPECT_THAT(diagnosis.take_events(), IsEmpty());
  EXPECT_FALSE(diagnosis.ports().inquiring());
  EXPECT_EQ(link_to("c").pass, true);
}

TEST_F(DiagnosisTest, AFaultCarriesItsEvidenceAndExplainsItsLinks) {
  convict_and_repair();
  const auto evidence = diagnosis.ports().faults().at(0).evidence;
  EXPECT_EQ(evidence.measured, kFullRate * 0.5);
  EXPECT_EQ(evidence.expected, kFullRate);
  EXPECT_THAT(evidence.peers, testing::UnorderedElementsAre("b", "c", "e"));
  EXPECT_EQ(link_to("c").fault.value().blame, Blame::local);
}

TEST_F(DiagnosisTest, TheDirectionIsWhereTheDataFlowed) {
  is_slow = [](auto&, auto& receiver, auto& port) { return receiver == "a" && port == "x"; };
  meet_and_inquire(scheduled("c", "a"));
  EXPECT_THAT(faults(), ElementsAre("x slow receive"));
}

TEST_F(DiagnosisTest, AReadReversesTheDirection) {
  is_slow = [](auto&, auto& receiver, auto& port) { return receiver == "a" && port == "x"; };
  meet_and_inquire(scheduled("a", "c", kRead));
  EXPECT_THAT(faults(), ElementsAre("x slow receive"));
}

TEST_F(DiagnosisTest, TwoPassesInARowClearAFault) {
  convict_and_repair();
  auto low = scheduled("a", "d");
  low.problem = Problem{Reason::slow};
  low.bandwidth = kFullRate * 0.5;
  observe(scheduled("a", "b"));
  observe(low);
  observe(scheduled("a", "b"));
  EXPECT_EQ(faults().size(), 1);
  observe(scheduled("a", "e"));
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(DiagnosisTest, NearTheMarkItTakesMoreThanBarePassesToClearAFault) {
  convict_and_repair();
  const auto reading = [&](double ratio) {
    auto result = scheduled("a", "b");
    result.bandwidth = kFullRate * ratio;
    if (ratio < result.pass_ratio) result.problem = Problem{Reason::slow};
    observe(result);
  };
  for (const double ratio : {0.88, 0.91, 0.93, 0.92, 0.94, 0.91, 0.87}) reading(ratio);
  EXPECT_THAT(faults(), ElementsAre("x slow transmit"));
  for (int i = 0; i < 4; ++i) reading(0.99);
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(DiagnosisTest, APortThatStaysAtTheMarkKeepsItsFaultThroughRunsOfPasses) {
  convict_and_repair();
  const auto readings = [&](int count, double ratio) {
    auto result = scheduled("a", "b");
    result.bandwidth = kFullRate * ratio;
    if (ratio < result.pass_ratio) result.problem = Problem{Reason::slow};
    for (int i = 0; i < count; ++i) observe(result);
  };
  for (int i = 0; i < 10; ++i) {
    readings(3, 0.89);
    readings(12, 0.92);
  }
  EXPECT_THAT(faults(), ElementsAre("x slow transmit"));
  readings(12, 0.97);
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(DiagnosisTest, ASlowHostIsNamedFromASingleFirstAttempt) {
  is_slow = [](auto& sender, auto&, auto&) { return sender == "a"; };
  observe(scheduled("a", "c"));
  run_for(25s);
  EXPECT_THAT(faults(), IsEmpty()) << "a burst of stalls can last as long";
  run_for(20s);
  EXPECT_THAT(faults(), ElementsAre("host slow transmit"));
}

TEST_F(DiagnosisTest, ARepairedPortClearsByItsOwnRetests) {
  convict_and_repair();
  run_for(15s);
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_FALSE(link_to("c").fault);
}

TEST_F(DiagnosisTest, OnlyAPassAtTheSameRateInTheSameDirectionClearsABandwidthFault) {
  convict_and_repair();
  auto with_slower_peer = scheduled("a", "b");
  with_slower_peer.expected = with_slower_peer.bandwidth = kFullRate * 0.5;
  for (const auto& pass : {scheduled("a", "c", std::nullopt), with_slower_peer, scheduled("b", "a")}) {
    for (int i = 0; i < 3; ++i) observe(pass);
    EXPECT_THAT(faults(), ElementsAre("x slow transmit"));
  }
  EXPECT_EQ(link_to("c").pass, false);
}

TEST_F(DiagnosisTest, APassAtALoweredBarClearsAFault) {
  convict_and_repair();
  diagnosis.set_ports({{.id = {"x"}, .best_expected = kFullRate * 0.5}});
  auto pass = scheduled("a", "b");
  pass.expected = pass.bandwidth = kFullRate * 0.5;
  observe(pass);
  observe(pass);
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(DiagnosisTest, ALinkThatFailedDoesNotPassBecauseItsPortWasLeftOutForAWhile) {
  observe(scheduled("a", "c"));
  convict_and_repair();
  diagnosis.set_ports({});
  join({"a", "b", "c"});
  observe(scheduled("a", "b"));
  EXPECT_EQ(link_to("c").pass, std::nullopt);
}

TEST_F(DiagnosisTest, ALinkToAPortThatThePeerNoLongerHasIsForgotten) {
  is_slow = [](auto& sender, auto& receiver, auto&) { return sender == "a" && receiver == "c"; };
  observe(scheduled("a", "c"));
  run_for(30s);
  ASSERT_EQ(diagnosis.links().fabric_faults().size(), 1);
  all_skipped_as = Reason::rail_unmatched;
  run_for(1min);
  EXPECT_THAT(diagnosis.links().fabric_faults(), IsEmpty());
  EXPECT_THAT(diagnosis.links().rows("c", std::array{kWrite}), IsEmpty());
}

TEST_F(DiagnosisTest, APeerThatGoesAwayDuringAnInquiryLeavesNoFinding) {
  is_slow = [](auto&, auto& receiver, auto&) { return receiver == "c"; };
  for (int i = 0; i < kThresholds.strikes; ++i) observe(scheduled("a", "c"));
  observe(scheduled("a", "b"));
  is_slow = [](auto& sender, auto&, auto&) { return sender == "a"; };
  run_for(2s);
  all_skipped_as = Reason::peer_away;
  run_for(5min);
  EXPECT_THAT(diagnosis.links().fabric_faults(), IsEmpty());
}

TEST_F(DiagnosisTest, QuestionsThatAPeerDoesNotAnswerEndInNoBlame) {
  InquiryContext context{{std::make_shared<Cluster>(Members({"a", "b", "c"})), 0, "a"}};
  LinkInquiry inquiry({{"x"}, "c", {"x"}, kWrite}, scheduled("a", "c"), kThresholds.strikes);
  const ProbeResult away{.problem = Problem{Reason::peer_away}};
  while (std::holds_alternative<Step>(inquiry.next(context, {}))) inquiry.record(&away, context);
  EXPECT_TRUE(std::holds_alternative<LinkInquiry::GivenUp>(inquiry.next(context, {})));
}

TEST_F(DiagnosisTest, OnlyAFaultThatCanLosePacketsExplainsALostMessage) {
  diagnosis.set_ports({{.id = {"x"}, .can_transfer = true}, {.id = {"y"}, .degraded = true}});
  convict_and_repair();
  EXPECT_TRUE(diagnosis.ports().health({"x"}).explains(Ability::reach()));
  EXPECT_FALSE(diagnosis.ports().health({"y"}).explains(Ability::reach()));
}

TEST_F(DiagnosisTest, ASkipLeavesTheVerdict) {
  observe(scheduled("a", "d"));
  convict_and_repair();
  for (const auto reason : {Reason::busy, Reason::host_stall, Reason::congestion, Reason::budget}) {
    for (const auto* peer : {"c", "d"}) {
      auto skip = scheduled("a", peer);
      skip.bandwidth.reset();
      skip.problem = Problem{reason};
      observe(skip);
    }
  }
  EXPECT_THAT(faults(), ElementsAre("x slow transmit"));
  EXPECT_EQ(link_to("c").pass, false);
  EXPECT_EQ(link_to("d").pass, true);
}

TEST_F(DiagnosisTest, AVoidReadingStartsAnInquiryButIsNoEvidence) {
  is_slow = [](auto& sender, auto&, auto& port) { return sender == "a" && port == "x"; };
  auto congested = scheduled("a", "c");
  congested.problem = Problem{Reason::congestion, "jobs were running"};
  meet_and_inquire(congested);
  EXPECT_EQ(diagnosis.ports().faults().at(0).evidence.detail, "");
}

TEST_F(DiagnosisTest, ARestoredFaultIsNotRaisedAgainAndClearsAsUsual) {
  diagnosis.restore({.port = {"x"}, .direction = Direction::transmit, .transfer = kWrite}, now);
  is_slow = [](auto& sender, auto&, auto& port) { return sender == "a" && port == "x"; };
  run_for(1min);
  EXPECT_THAT(faults(), ElementsAre("x slow transmit"));
  EXPECT_THAT(diagnosis.take_events(), IsEmpty());
  is_slow = nothing_is_slow;
  run_for(15s);
  EXPECT_THAT(diagnosis.take_events(), ElementsAre(testing::Field(&FaultEvent::raised, false)));
}

TEST_F(DiagnosisTest, TwoNodesCannotTellWhoseFaultItIs) {
  join({"a", "b"});
  is_slow = [](auto& sender, auto&, auto& port) { return sender == "a" && port == "x"; };
  observe(scheduled("a", "b"));
  run_for(1min);
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_THAT(diagnosis.links().fabric_faults(), ElementsAre(testing::Field(&Fault::blame, Blame::unknown)));
}

TEST_F(DiagnosisTest, AFaultBetweenOnePairIsBlamedOnThePath) {
  is_slow = [](auto& sender, auto& receiver, auto&) { return sender == "a" && receiver == "c"; };
  observe(scheduled("a", "c"));
  run_for(30s);
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_EQ(link_to("c").fault.value().blame, Blame::path);
}

TEST_F(DiagnosisTest, APortThatPassesNearbyAndFailsEveryPartnerBlamesTheSwitchWithFewRepeats) {
  is_slow = [](auto& sender, auto& receiver, auto&) { return sender == "a" && receiver == "c"; };
  // As responder, the port opens no inquiry into the link.
  for (int slot = 0; slot < 16; ++slot) {
    EXPECT_EQ(diagnosis.ports().health({"x"}).fails_afar(kTransmit), slot >= 14);
    auto failure = scheduled("d", "a", kRead);
    failure.problem = Problem{Reason::slow};
    observe(failure);
    observe(carry_out({.purpose = Purpose::retest,
                       .initiator = "a",
                       .responder = "b",
                       .ports = {{"x"}},
                       .transfer = kWrite}));
  }
  observe(scheduled("a", "c"));
  run_for(5s);
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_THAT(diagnosis.links().fabric_faults(), ElementsAre(testing::Field(&Fault::blame, Blame::switch_)));
}

TEST_F(DiagnosisTest, APeersOwnFaultExplainsAFailure) {
  is_slow = [](auto&, auto& receiver, auto&) { return receiver == "c"; };
  auto failure = scheduled("a", "c");
  failure.ends[Role::responder].health.standings.fill(Standing::faulted);
  observe(failure);
  EXPECT_FALSE(diagnosis.ports().inquiring());
  EXPECT_EQ(link_to("c").fault.value().blame, Blame::peer);
}

TEST_F(DiagnosisTest, AHostThatIsSlowOnEveryRailAccusesNoPort) {
  is_slow = [](auto& sender, auto&, auto&) { return sender == "a"; };
  for (int slot = 0; slot < 20; ++slot) meet_and_inquire(scheduled("a", "c"));
  EXPECT_THAT(faults(), ElementsAre("host slow transmit"));
}

TEST_F(DiagnosisTest, TheOnlySiblingThatIsNotFailingMustPassForThree) {
  is_slow = [](auto& sender, auto&, auto& port) { return sender == "a" && port == "x"; };
  InquiryContext context{{std::make_shared<Cluster>(Members({"a", "b", "c", "d", "e"})), 0, "a"}};
  const auto passes_to_convict = [&](size_t all_siblings) {
    PortInquiry inquiry(scheduled("a", "c"), Role::initiator, "0", 0);
    for (int passes = 0;;) {
      const auto next = inquiry.next(context, {.siblings = {{"y"}}, .all_siblings = all_siblings});
      if (const auto* finding = std::get_if<PortInquiry::Finding>(&next))
        return *finding == PortInquiry::Finding::port ? passes : -1;
      const auto result = carry_out(std::get<Step>(next).task);
      passes += result.ends[Role::initiator].port.device == "y";
      inquiry.record(&result, context);
    }
  };
  EXPECT_EQ(passes_to_convict(1), 2);
  EXPECT_EQ(passes_to_convict(7), 6);
}

TEST_F(DiagnosisTest, PassesWithASlowerPeerDoNotHideASlowHost) {
  auto pass = scheduled("a", "b");
  pass.expected = pass.bandwidth = kFullRate * 0.4;
  is_slow = [](auto& sender, auto&, auto&) { return sender == "a"; };
  for (int slot = 0; slot < 20; ++slot) {
    meet_and_inquire(scheduled("a", "c"));
    observe(pass);
    observe(pass);
  }
  EXPECT_THAT(faults(), ElementsAre("host slow transmit"));
}

TEST_F(DiagnosisTest, APortThatFailedARetestKeepsItsBudgetForItsOwnInquiry) {
  is_slow = [](auto& sender, auto&, auto& port) { return sender == "a" && port == "x"; };
  const auto& ports = diagnosis.ports();
  observe(scheduled("a", "c"));
  EXPECT_TRUE(ports.competes_with_inquiry({"x"}, Purpose::repeat));
  EXPECT_FALSE(ports.competes_with_inquiry({"x"}, Purpose::scheduled));
  run_for(1100ms);
  EXPECT_TRUE(ports.competes_with_inquiry({"x"}, Purpose::scheduled));
  EXPECT_TRUE(ports.competes_with_inquiry({"x"}, Purpose::retest));
  EXPECT_FALSE(ports.competes_with_inquiry({"y"}, Purpose::scheduled));
  diagnosis.due(now + 1s, last_id);
  EXPECT_FALSE(ports.competes_with_inquiry({"x"}, Purpose::retest));
}

}  // namespace
}  // namespace fabricprobe
