#include "exporter/core/node/leaf_uplinks.hpp"

#include <gmock/gmock.h>

namespace fabricprobe {
namespace {

class Leaf : public testing::Test {
 protected:
  Leaf() {
    for (const auto* port : {"1", "2", "3"})
      uplinks.push_back({"mlx5_0:1",
                         {{"leaf", port, "0x1"}, 0},
                         {{std::string("spine") + port, "9", "0x2"}, 0},
                         1,
                         4,
                         100});
  }
  std::vector<std::string> read() {
    judge.update(uplinks, now += 30s);
    std::vector<std::string> texts;
    for (const auto& fault : judge.findings())
      texts.push_back(fmt::format("{} {}", describe(*fault.cable), name_of(fault.reason)));
    return texts;
  }

  std::vector<SeenUplink> uplinks;
  LeafUplinks judge;
  Time now{1h};
};

TEST_F(Leaf, AnUplinkIsSlowOnlyBesideItsLike) {
  uplinks[0].lanes = 2;
  EXPECT_THAT(read(), testing::ElementsAre("the cable from leaf port 1 to spine1 port 9 low_rate"));
  uplinks[0].far_model = 2;
  EXPECT_THAT(read(), testing::IsEmpty());
}

TEST_F(Leaf, OldErrorsAndOneBurstAreNoFault) {
  uplinks[0].near = {uplinks[0].near.port, 65535, true};
  read();
  uplinks[1].far.errors = 5000;
  for (int i = 0; i < 10; ++i) EXPECT_THAT(read(), testing::IsEmpty());
}

TEST_F(Leaf, RisingErrorsPointAtTheSenderAndClearAfterTheRepair) {
  for (int i = 0; i < 6; ++i, *uplinks[1].near.errors += 20) read();
  EXPECT_THAT(read(), testing::ElementsAre("the cable from spine2 port 9 to leaf port 2 link_errors"));
  now += 10min;
  EXPECT_THAT(read(), testing::IsEmpty());
}

TEST_F(Leaf, ACounterThatRunsToItsCeilingKeepsTheFault) {
  read();
  uplinks[2].far = {uplinks[2].far.port, 65535, true};
  read();
  now += 1h;
  EXPECT_EQ(read().size(), 1);
  uplinks[2].far = {uplinks[2].far.port, 0};
  EXPECT_THAT(read(), testing::IsEmpty());
}

}  // namespace
}  // namespace fabricprobe
