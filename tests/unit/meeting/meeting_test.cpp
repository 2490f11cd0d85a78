// The steps of a meeting, between two nodes in one process.

#include <gmock/gmock.h>

#include <deque>

#include "exporter/core/messages/json_types.hpp"
#include "exporter/peer/meeting/prober.hpp"
#include "exporter/peer/meeting/responder.hpp"
#include "tests/support/loop_fixture.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

using testing::ElementsAre;

// Carries the messages as text. An empty one stands for the hang-up.
class Pipe final : public Conversation {
 public:
  struct Way {
    explicit Way(asio::io_context& loop) : arrival(loop) {}
    std::deque<std::string> texts;
    Signal arrival;
  };

  Pipe(std::shared_ptr<Way> in, std::shared_ptr<Way> out, std::vector<std::string>& log)
      : in_(std::move(in)), out_(std::move(out)), log_(log) {}
  ~Pipe() override { post({}); }

  Async<> send(const Message& message) override {
    const auto text = encode(message);
    log_.push_back(Json::parse(text)["type"]);
    post(text);
    co_return;
  }
  Async<std::optional<Message>> receive(Duration /*patience*/) override {
    while (in_->texts.empty()) co_await in_->arrival.wait(Clock::now() + 1s);
    if (in_->texts.front().empty()) co_return std::nullopt;
    auto message = decode(in_->texts.front()).value();
    in_->texts.pop_front();
    co_return message;
  }

 private:
  void post(std::string text) {
    out_->texts.push_back(std::move(text));
    out_->arrival.raise();
  }

  std::shared_ptr<Way> in_;
  std::shared_ptr<Way> out_;
  std::vector<std::string>& log_;
};

class Host final : public Prober {
 public:
  Host(asio::io_context& event_loop, const std::string& name, std::vector<std::string>& log)
      : Prober(event_loop, 1), log_(log) {
    const auto past = Clock::now() - 1min;
    node.configure(TestNode(name, "peers: n[1-2]\nprobe: {spot_checks: true}").node.settings(), past);
    node.update_ports({{healthy_port(0)}}, past);
    node.sample_traffic({"mlx5_0"}, traffic_, past);
  }

  void exchange() {
    traffic_.transmitted += kMiB * 1000 * 1024;
    node.sample_traffic({"mlx5_0"}, traffic_, Clock::now());
  }

  std::unique_ptr<EndpointSet> endpoints(Role /*role*/) override { return std::make_unique<Ends>(*this); }
  Async<bool> sample(PortId port, bool /*with_counters*/) override {
    if (looks_until_job && --*looks_until_job <= 0) exchange();
    node.sample_traffic(port, traffic_, Clock::now());
    co_return true;
  }

  Async<Attempt<Trace>> trace(PortId /*from*/, std::string /*peer*/, PortView /*to*/, uint32_t /*flow_label*/,
                              TracePlan /*plan*/) override {
    co_return problem(Reason::unsupported, "these two share a switch");
  }

  Host* peer = nullptr;
  bool answering = false;
  std::optional<int> looks_until_job;
  std::optional<Problem> open_problem;
  uint32_t packets_lost = 0;
  int transfers = 0;

 private:
  struct Ends final : EndpointSet {
    explicit Ends(Host& owner) : host(owner) {}
    Async<> open() override {
      for (auto& end : ends) {
        if (!end.problem && end.spec.transfer) end.problem = host.open_problem;
      }
      co_return;
    }
    Async<> connect() override { co_return; }
    void begin_run(Time /*start_at*/) override {
      for (auto& end : ends) {
        if (end.problem) continue;
        end.measured = {.counted = PacketCount{CountPlan::kPackets, host.packets_lost}};
        if (const auto& plan = end.spec.transfer) {
          ++host.transfers;
          end.measured = {.bytes = plan->messages * plan->message_bytes * end.spec.path.flow_labels.size(),
                          .elapsed = plan->expected_time,
                          .wire_time = plan->expected_time,
                          .complete = true};
        }
      }
    }
    Async<> end_run() override { co_return; }
    Async<> close() override { co_return; }
    Host& host;
  };

  Async<Attempt<Call>> dial(Hello greeting) override {
    const auto there = std::make_shared<Pipe::Way>(loop);
    const auto back = std::make_shared<Pipe::Way>(loop);
    detach(loop, peer->answer(std::make_shared<Pipe>(there, back, log_)));
    Call call{.channel = std::make_shared<Pipe>(back, there, log_)};
    co_await call.channel->send(std::move(greeting));
    call.hello = co_await call.channel->expect<Hello>(1s);
    co_return call;
  }

  Async<> answer(std::shared_ptr<Pipe> caller) {
    answering = true;
    co_await respond(*this, *caller);
    answering = false;
  }

  std::vector<std::string>& log_;
  Traffic traffic_;
};

class Meetings : public WithLoop {
 protected:
  ProbeResult meet(Purpose purpose) {
    here.peer = &there;
    Task task{.purpose = purpose, .initiator = "n1", .responder = "n2"};
    if (purpose != Purpose::loss_count) task.transfer = TransferKind();
    const auto results = finish(here.perform(task));
    run_until([this] { return !there.answering; });
    // The look at the counters that follows a transfer.
    loop.run_for(3 * TrafficWatch::kSettleTime);
    return results.at(0);
  }

  std::vector<std::string> log;
  Host here{loop, "n1", log};
  Host there{loop, "n2", log};
};

TEST_F(Meetings, LightProbeComesFirstAndBothEndsLearnTheVerdict) {
  EXPECT_TRUE(meet(Purpose::scheduled).passed());
  EXPECT_THAT(log,
              ElementsAre("hello", "hello", "open", "opened", "connected", "finish", "finished", "reserve",
                          "reserved", "open", "opened", "connected", "finish", "finished", "report"));
  for (const auto* host : {&here, &there})
    EXPECT_EQ(host->node.ports()[0].latest_reading().value().source, Source::transfer);
}

TEST_F(Meetings, JobThatStartsAfterTheGreetingStopsTheTransfer) {
  there.looks_until_job = 1;
  const auto result = meet(Purpose::scheduled);
  EXPECT_TRUE(result.has(Reason::busy));
  EXPECT_EQ(result.caused_by, Role::responder);
  EXPECT_EQ(here.transfers, 0);
}

TEST_F(Meetings, TroubleOfThePeerIsASkipAndFreesBothLeases) {
  there.open_problem = Problem{Reason::local_setup};
  EXPECT_TRUE(meet(Purpose::scheduled).has(Reason::peer_setup));
  there.open_problem.reset();
  EXPECT_TRUE(meet(Purpose::scheduled).passed());
}

TEST_F(Meetings, SpotCheckRunsInAGapAndOnlyOnceAMinute) {
  here.exchange();
  there.exchange();
  EXPECT_TRUE(meet(Purpose::scheduled).has(Reason::busy));
  EXPECT_TRUE(meet(Purpose::spot_check).passed());
  EXPECT_TRUE(meet(Purpose::spot_check).has(Reason::budget));
  EXPECT_EQ(here.transfers, 1);
  EXPECT_EQ(there.node.ports()[0].latest_reading().value().source, Source::spot_check);
  EXPECT_FALSE(there.node.ports()[0].statistics.last_reading);
}

TEST_F(Meetings, SpotCheckStandsBackIfEitherJobSendsAtTheLastMoment) {
  for (auto* host : {&here, &there}) {
    host->looks_until_job = 3;
    EXPECT_TRUE(meet(Purpose::spot_check).has(Reason::busy));
    host->looks_until_job.reset();
  }
  EXPECT_EQ(here.transfers, 0);
}

TEST_F(Meetings, CountRunsBesideAJobAndTellsWhichWayLost) {
  here.exchange();
  there.packets_lost = 7;
  const auto result = meet(Purpose::loss_count);
  EXPECT_TRUE(result.beside_job);
  EXPECT_EQ(result.ends[Role::initiator].counted.value().lost, 0);
  EXPECT_EQ(result.ends[Role::responder].counted.value().lost, 7);
}

}  // namespace
}  // namespace fabricprobe
