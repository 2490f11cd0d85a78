#include <gmock/gmock.h>

#include "exporter/core/diagnosis/port_case.hpp"

namespace fabricprobe {
namespace {

// `pattern` has an x for each failure and a dot for each pass. The peers take turns.
void add_attempts(TrackRecord& record, std::string_view pattern, int times, int peers = 100) {
  int attempt = 0;
  for (int i = 0; i < times; ++i) {
    for (const char outcome : pattern) record.add(outcome == 'x', std::to_string(attempt++ % peers));
  }
}

void fail_retests(TrackRecord& record, std::initializer_list<Side> sides, int witness_failures = 0) {
  for (int inquiry = 0; inquiry < 2; ++inquiry) {
    record.inquiry_begins();
    for (const auto side : sides) record.retest_failed(side, witness_failures);
  }
}

TrackRecord record_of(std::string_view pattern, int times, int peers = 100) {
  TrackRecord record;
  add_attempts(record, pattern, times, peers);
  fail_retests(record, {Side::before, Side::after});
  return record;
}

TEST(TrackRecord, SixteenFailuresInSixtyFourAreIntermittent) {
  EXPECT_TRUE(record_of("...x", 16).intermittent(0));
  EXPECT_FALSE(record_of("...x", 15).intermittent(0));
  EXPECT_FALSE(record_of("....x", 100).intermittent(0));
}

TEST(TrackRecord, ASteadyFailureIsNotIntermittent) { EXPECT_FALSE(record_of("x", 20).intermittent(0)); }

TEST(TrackRecord, FailuresWithOnePeerAreNotThePorts) { EXPECT_FALSE(record_of(".x", 32, 2).intermittent(0)); }

TEST(TrackRecord, SiblingsThatFailTooClearThePort) {
  EXPECT_TRUE(record_of(".x", 30).intermittent(10));
  EXPECT_FALSE(record_of(".x", 30).intermittent(11));
}

TEST(TrackRecord, NeedsRecentFailedRetestsWithHealthyWitnessesOnBothSides) {
  TrackRecord record;
  add_attempts(record, ".x", 30);
  fail_retests(record, {Side::before});
  EXPECT_FALSE(record.intermittent(0));
  fail_retests(record, {Side::after}, 20);
  EXPECT_FALSE(record.intermittent(0));
  fail_retests(record, {Side::after});
  EXPECT_TRUE(record.intermittent(0));
  for (int i = 0; i < 12; ++i) record.inquiry_begins();
  EXPECT_FALSE(record.intermittent(0));
}

TEST(TrackRecord, RecoversAfterSixteenPassesInARow) {
  auto record = record_of(".x", 32);
  add_attempts(record, ".", 15);
  EXPECT_FALSE(record.recovered());
  add_attempts(record, ".", 1);
  EXPECT_TRUE(record.recovered());
}

}  // namespace
}  // namespace fabricprobe
