#include <gmock/gmock.h>

#include <set>

#include "exporter/core/messages/json_types.hpp"
#include "exporter/core/messages/messages.hpp"
#include "probe/hardware/sysfs_files.hpp"
#include "tests/support/golden.hpp"

namespace fabricprobe {
namespace {

const auto kGoldenMessages = kGoldenFiles / fmt::format("messages-{}", kProtocolVersion);

Json golden_message(const std::string& file) {
  return Json::parse(read_text_file(kGoldenMessages / file, kMiB).value());
}

// No value in the files is a default. So a field that is renamed, or no longer read, comes out different.
TEST(GoldenMessages, EveryFieldOfEveryTypeComesThrough) {
  std::set<size_t> types;
  for (const auto& file : list_folder(kGoldenMessages)) {
    const auto golden = golden_message(file);
    const auto message = decode(golden.dump());
    ASSERT_TRUE(message) << file << ": " << message.error().detail;
    types.insert(message->index());
    for (const auto& change : Json::diff(golden, Json::parse(encode(*message))))
      EXPECT_EQ(change["op"], "add") << file << ": " << change;
  }
  EXPECT_EQ(types.size(), std::variant_size_v<Message>);
}

TEST(GoldenMessages, ReasonsCountersAndFieldsOfANewerPeerBreakNothing) {
  auto json = golden_message("measured.json");
  auto& body = json["body"];
  body["new_field"] = {1, 2};
  body["results"][0][0]["problem"] = {{"reason", "new_reason"}, {"detail", "why"}};
  auto& port = body["node"]["node"]["ports"][0];
  port["occupied"] = port["unusable"]["reason"] = "new_reason";
  port["health"]["new_aspect"] = {{"standing", "faulted"}};
  body["findings"][0]["reason"] = "new_reason";
  body["findings"][0]["evidence"]["counters_moved"] = {{"new_counter", 1}, {"symbol_errors", 2}};

  const auto measured = std::get<Measured>(decode(json.dump()).value());
  const auto& result = measured.results.at(0).at(0);
  EXPECT_TRUE(result.skipped());
  EXPECT_EQ(result.problem->detail, "new_reason: why");
  EXPECT_EQ(measured.node.node.ports.at(0).occupied, Reason::other);
  const auto& fault = measured.findings.at(0).fault;
  EXPECT_EQ(fault.reason, Reason::other);
  EXPECT_THAT(fault.evidence.detail, testing::StartsWith("new_reason"));
  EXPECT_THAT(fault.evidence.counters_moved, testing::ElementsAre(std::pair(Counter::symbol_errors, 2)));
}

}  // namespace
}  // namespace fabricprobe
