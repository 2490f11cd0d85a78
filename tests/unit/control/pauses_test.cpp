#include "exporter/serve/service/pauses.hpp"

#include <gmock/gmock.h>

namespace fabricprobe {
namespace {

TEST(Pauses, OutlastAStepOfTheWallClock) {
  Now now{Time(1h), WallTime(1000h)};
  const Pauses::Stored stored{{Pause{now.wall + 3h, "firmware"}, std::nullopt}};
  Pauses pauses;
  pauses.take(stored, now);
  now = {now.steady + 1h, now.wall + 48h};
  pauses.take(stored, now);
  EXPECT_EQ(pauses.current(now).value().until, now.wall + 2h);
  now.steady += 2h;
  EXPECT_FALSE(pauses.current(now));
}

TEST(Pauses, ALocalOneHoldsWhenARemoteOneIsLifted) {
  const Now now{Time(1h), WallTime(1000h)};
  Pauses pauses;
  pauses.take({{Pause{now.wall + 1h, "here"}, Pause{now.wall + 2h, "rack"}}}, now);
  EXPECT_EQ(pauses.current(now).value().reason, "rack");
  pauses.take({{Pause{now.wall + 1h, "here"}, std::nullopt}}, now);
  EXPECT_EQ(pauses.current(now).value().reason, "here");
}

}  // namespace
}  // namespace fabricprobe
