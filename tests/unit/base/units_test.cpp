#include "probe/base/units.hpp"

#include <gmock/gmock.h>

namespace fabricprobe {
namespace {

TEST(Units, RatesAsPeopleWriteThem) {
  for (const auto* text : {"400Gb/s", " 400 gbps ", "400G", "400Gbit", "400GbE", "50GB/s", "0.4Tb/s"}) {
    EXPECT_EQ(parse_rate(text), Rate::gigabits(400)) << text;
  }
}

TEST(Units, BadRatesAreRefused) {
  for (const auto* text :
       {"", "400", "fast", "-4Gb/s", "0Gb/s", "1e9Gb/s", "4,5Gb/s", "400Gb/s2", "99999Tb/s"}) {
    EXPECT_FALSE(parse_rate(text)) << text;
  }
  EXPECT_THAT(parse_rate("400GB/S").error(), testing::HasSubstr("bits or bytes"));
}

TEST(Units, Durations) {
  EXPECT_EQ(parse_duration("20ms"), 20ms);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("0.1 S"), 100ms);
  EXPECT_EQ(parse_duration("0"), 0s);
  for (const auto* text : {"", "5", "-1s", "s", "5x", "99999999999999d"})
    EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(Units, Sizes) {
  EXPECT_EQ(parse_size("65536"), 64 * kKiB);
  EXPECT_EQ(parse_size("8 MiB"), 8 * kMiB);
  EXPECT_FALSE(parse_size("big"));
}

TEST(Units, Printing) {
  EXPECT_EQ(to_string(Rate::megabits(98.04)), "98.04 Mb/s");
  EXPECT_EQ(to_string(Rate::gigabits(400)), "400 Gb/s");
  EXPECT_EQ(to_string(Duration(1500ms)), "1.5s");
  EXPECT_EQ(to_string(Rate::gigabits(11000)), "11 Tb/s");
  EXPECT_EQ(to_string(Duration(999'900us)), "1s");
}

}  // namespace
}  // namespace fabricprobe
