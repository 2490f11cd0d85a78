#include "exporter/wire/state_files.hpp"

#include <gmock/gmock.h>

#include "tests/support/printing.hpp"
#include "tests/support/temp_dir.hpp"

namespace fabricprobe {
namespace {

class StateFiles : public testing::Test {
 protected:
  TempDir folder;
  const std::filesystem::path& dir = folder.path();
  const Now now{Time(1h), WallTime(1'800'000'600s)};
};

TEST_F(StateFiles, AbsentOnesHoldNothing) {
  EXPECT_FALSE(read_pause(dir / "absent").value());
  EXPECT_TRUE(read_faults(dir / "absent", now).value().empty());
}

TEST_F(StateFiles, PauseIsReplacedWholeAndLeavesNoDraft) {
  const auto fresh = dir / "new/folder";
  ASSERT_TRUE(write_pause(fresh, Pause{now.wall, "a \"big\" job"}));
  const auto pause = read_pause(fresh).value().value();
  EXPECT_EQ(pause.until, now.wall);
  EXPECT_EQ(pause.reason, "a \"big\" job");
  ASSERT_TRUE(write_pause(fresh, std::nullopt));
  EXPECT_FALSE(read_pause(fresh).value());
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(fresh), {}), 1);
}

TEST_F(StateFiles, FaultKeepsItsAgeAcrossAReboot) {
  const Fault fault{.port = {"mlx5_1", 2},
                    .pci_address = "0000:11:00.0",
                    .never_active = true,
                    .ports_of_node = 8,
                    .reason = Reason::low_rate,
                    .since = now.steady - 10min,
                    .evidence = {.expected = Rate::gigabits(400)}};
  ASSERT_TRUE(write_faults(dir, {fault}, now));
  const Now rebooted{Time(1min), now.wall + 5min};
  const auto read = read_faults(dir, rebooted).value().at(0);
  EXPECT_EQ(std::tie(read.port, read.pci_address, read.never_active, read.ports_of_node),
            std::tie(fault.port, fault.pci_address, fault.never_active, fault.ports_of_node));
  EXPECT_EQ(read.reason, Reason::low_rate);
  EXPECT_EQ(read.evidence.expected, Rate::gigabits(400));
  EXPECT_EQ(rebooted.steady - read.since, 15min);
}

// Files like these are on users' disks. Never edit the texts: add new ones for a new format.
TEST_F(StateFiles, PauseOfFormat1StaysReadable) {
  folder.write("pause.json",
               R"({"format": 1, "pause": {"reason": "firmware", "until": 1800007200000000000}})");
  const auto pause = read_pause(dir).value().value();
  EXPECT_EQ(pause.until, WallTime(1'800'007'200s));
  EXPECT_EQ(pause.reason, "firmware");
  folder.write("pause.json", R"({"format": 1, "pause": null})");
  EXPECT_FALSE(read_pause(dir).value());
}

TEST_F(StateFiles, FaultsOfFormat1StayReadable) {
  folder.write("faults.json", R"({"format": 1, "faults": [
    {"port": {"device": "mlx5_3", "number": 1}, "rail": "3", "reason": "slow", "direction": "receive",
     "transfer": {"memory": "host", "operation": "read"}, "since": 1800000000000000000,
     "evidence": {"detail": "", "expected": 49684000000.0, "measured": 12500000000.0,
                  "flow_labels": [7, 9], "peers": ["n2", "n4"]}},
    {"port": {"device": "", "number": 1}, "rail": "", "reason": "port_missing", "direction": "both",
     "since": 1800000000000000000,
     "evidence": {"detail": "1 of 8 expected ports not active", "flow_labels": [], "peers": []}}]})");
  const auto faults = read_faults(dir, now).value();
  ASSERT_EQ(faults.size(), 2);
  const auto& slow = faults[0];
  EXPECT_EQ(to_string(slow.port), "mlx5_3:1");
  EXPECT_EQ(slow.rail, "3");
  EXPECT_EQ(slow.reason, Reason::slow);
  EXPECT_EQ(slow.direction, Direction::receive);
  EXPECT_EQ(slow.transfer.value().operation, Operation::read);
  EXPECT_EQ(now.steady - slow.since, 10min);
  EXPECT_EQ(slow.evidence.measured, Rate::gigabits(100));
  EXPECT_THAT(slow.evidence.peers, testing::ElementsAre("n2", "n4"));
  EXPECT_EQ(faults[1].reason, Reason::port_missing);
  EXPECT_EQ(faults[1].evidence.detail, "1 of 8 expected ports not active");
}

TEST_F(StateFiles, DamagedOneIsNamedWithTheFix) {
  for (const auto* text :
       {"", "[]", R"({"format": 1, "fau)", R"({"format": 1})", R"({"format": 1, "faults": [{}], "pause": 3})",
        R"({"format": 1, "faults": [{"reason": "x", "since": 1}], "pause": {"until": -1}})"}) {
    folder.write("pause.json", text);
    folder.write("faults.json", text);
    const auto pause = read_pause(dir);
    const auto faults = read_faults(dir, now);
    ASSERT_FALSE(pause || faults) << text;
    EXPECT_THAT(pause.error(), testing::ContainsRegex("pause.json: damaged .*delete it"));
    EXPECT_THAT(faults.error(), testing::ContainsRegex("faults.json: damaged .*delete it"));
  }
}

TEST_F(StateFiles, NewerFormatIsNotGuessedAt) {
  folder.write("pause.json", R"({"format": 1000, "pause": null})");
  const auto pause = read_pause(dir);
  ASSERT_FALSE(pause);
  EXPECT_THAT(pause.error(), testing::HasSubstr("newer fabricprobe"));
}

TEST_F(StateFiles, WritingDoesNotFollowALink) {
  const auto other = folder.write("other", "kept");
  std::filesystem::create_symlink(other, dir / "pause.json");
  ASSERT_TRUE(write_pause(dir, std::nullopt));
  EXPECT_EQ(std::filesystem::file_size(other), 4);
}

TEST_F(StateFiles, FailedWriteNamesTheFileAndTheCause) {
  const auto written = write_pause(folder.write("file", ""), std::nullopt);
  ASSERT_FALSE(written);
  EXPECT_THAT(written.error(), testing::HasSubstr("file/pause.json: Not a directory"));
}

}  // namespace
}  // namespace fabricprobe
