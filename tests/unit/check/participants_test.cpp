#include "exporter/check/sweeper/participants.hpp"

#include <gmock/gmock.h>

#include "tests/support/loop_fixture.hpp"

namespace fabricprobe {
namespace {

using testing::ElementsAre;

// Machine N is called ubuntu. It has 198.18.0.N, and 198.19.P.N on mlx5_P.
class Clone final : public Remote {
 public:
  explicit Clone(int machine) {
    auto& hello = answer_.node;
    hello.node.label = "ubuntu";
    hello.addresses = {fmt::format("198.18.0.{}", machine)};
    for (int port = 0; port < 3; ++port) {
      hello.node.ports.push_back({.id = {fmt::format("mlx5_{}", port), 1},
                                  .addresses = {fmt::format("198.19.{}.{}", port, machine)}});
    }
  }

  Async<Result<Measured>> ask(Measure /*request*/, Duration /*patience*/) override { co_return answer_; }

 private:
  Measured answer_;
};

class Gathering : public WithLoop {
 protected:
  void list(std::string host, int machine, bool selects_port = true) {
    candidates_.push_back(
        {.host = std::move(host), .selects_port = selects_port, .remote = std::make_unique<Clone>(machine)});
  }

  // The chosen ports of the only host that takes part.
  std::vector<uint8_t> gather(std::string_view devices = "") {
    const auto participants = finish(hosts_.gather(std::move(candidates_), Selector::parse(devices).value()));
    EXPECT_EQ(participants.size(), 1);
    return participants.at(0).ports;
  }

  std::vector<Participants::Candidate> candidates_;
  CheckResults findings_;
  Participants hosts_{loop, findings_};
};

TEST_F(Gathering, TheAddressesAndNamesOfOneHostBecomeOne) {
  for (const auto* host : {"198.19.0.1", "198.18.0.1", "198.19.1.1", "198.19.9.1", "ubuntu"}) list(host, 1);
  EXPECT_THAT(gather(), ElementsAre(0, 1, 2));
  EXPECT_EQ(findings_.hosts.size(), 1);
}

TEST_F(Gathering, OtherHostsOfTheSameNameGoUnmeasured) {
  list("198.18.0.1", 1);
  list("198.18.0.2", 2);
  list("third", 3);
  gather();
  ASSERT_EQ(findings_.hosts.size(), 3);
  EXPECT_EQ(findings_.hosts[1].name, "198.18.0.2");
  EXPECT_EQ(findings_.hosts[1].unreachable, "same host name as 198.18.0.1 (ubuntu)");
  EXPECT_EQ(findings_.hosts[2].unreachable, findings_.hosts[1].unreachable);
}

TEST_F(Gathering, APortMustFitBothTheAddressesAndTheDevices) {
  list("198.19.0.1", 1);
  list("198.19.1.1", 1);
  EXPECT_THAT(gather("mlx5_1,mlx5_2"), ElementsAre(1));
}

TEST_F(Gathering, AHostWhoseAddressIsNotOnTheDevicesGoesUnmeasured) {
  list("198.19.0.1", 1);
  EXPECT_THAT(gather("mlx5_1"), ElementsAre());
  EXPECT_TRUE(findings_.hosts[0].none_chosen);
  EXPECT_EQ(findings_.hosts[0].unreachable, "");
}

TEST_F(Gathering, AnAddressFromTheConfigurationStandsForTheWholeHost) {
  list("198.19.0.1", 1, false);
  EXPECT_THAT(gather(), ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace fabricprobe
