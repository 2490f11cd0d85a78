#include "exporter/host/state/state_files.hpp"

#include <gmock/gmock.h>

#include "tests/support/golden.hpp"
#include "tests/support/printing.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/test_node.hpp"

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
  EXPECT_TRUE(read_faults(dir / "absent", now).value().faults.empty());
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
                    .reason = Reason::low_rate,
                    .since = now.steady - 10min,
                    .evidence = {.expected = Rate::gigabits(400)}};
  const KnownPort port{fault.port, "0000:11:00.0", "3", true, true, {7, 9}};
  ASSERT_TRUE(write_faults(dir, {{fault}, {port}}, now));
  const Now rebooted{Time(1min), now.wall + 5min};
  const auto state = read_faults(dir, rebooted).value();
  EXPECT_THAT(state.ports, testing::ElementsAre(port));
  EXPECT_FALSE(state.in_doubt);
  const auto& read = state.faults.at(0);
  EXPECT_EQ(read.port, fault.port);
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
  const auto faults = read_faults(dir, now).value().faults;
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

// The files were written by that release's own code.
TEST_F(StateFiles, ThoseOfRelease020OpenWhole) {
  const auto golden = kGoldenFiles / "state-0.2.0";
  const auto pause = read_pause(golden).value().value();
  EXPECT_EQ(pause.until, WallTime(1'800'007'800s));
  EXPECT_EQ(pause.reason, "swapping a \"cable\"");

  TestNode node("n1", "peers: n[1-4]\nports: {expected_count: 8}", 7);
  pull_cable(node.ports[1]);
  node.ports[4].port.rate = Rate::gigabits(200);
  const Now then{node.now, now.wall};
  node.scan().node.restore(read_faults(golden, then).value(), node.now);
  // Once more, from the format that it writes now.
  ASSERT_TRUE(write_faults(dir, node.node.state(), then));
  node.node.restore(read_faults(dir, then).value(), node.now);
  std::vector<std::string> lines;
  for (const auto& fault : node.node.faults())
    lines.push_back(fmt::format("{} for {}", describe(fault), to_string(node.now - fault.since)));
  EXPECT_THAT(lines,
              testing::UnorderedElementsAre(
                  "mlx5_0:1 slow on receive (180 Gb/s of 392 Gb/s) for 10m",
                  "mlx5_1:1 port_down (state down, physical state polling; ports.expected_count counts on "
                  "it) for 10m",
                  "mlx5_2:1 flapping (down 3 times in 10m) for 10m",
                  "mlx5_3:1 link_errors (512 physical errors in 10m) for 10m",
                  "mlx5_4:1 low_rate (200 Gb/s of 400 Gb/s) for 10m",
                  "mlx5_5:1 intermittent on transmit (17 of the last 64 first attempts failed) for 10m",
                  "mlx5_6:1 unreachable (a small message got no answer) for 10m",
                  "mlx5_7:1 port_missing (no RDMA device; it was active before) for 10m",
                  "every rail slow on transmit (240 Gb/s of 392 Gb/s) for 60m"));
}

TEST_F(StateFiles, TruncatedFaultsComeFromTheSecondCopy) {
  ASSERT_TRUE(write_faults(dir, {{{.port = {"mlx5_0"}, .reason = Reason::flapping}}}, now));
  std::filesystem::resize_file(faults_file(dir), 40);
  EXPECT_EQ(read_faults(dir, now).value().faults.size(), 1);
  std::filesystem::remove(faults_file(dir));
  EXPECT_TRUE(read_faults(dir, now).value().faults.empty()) << "deleting the file is how an operator forgets";
}

TEST_F(StateFiles, FailedWriteLeavesTheOldFaultsInDoubtUntilOneSucceeds) {
  ASSERT_TRUE(write_faults(dir, {}, now));
  std::filesystem::remove(dir / "faults-copy.json");
  std::filesystem::create_directories(dir / "faults-copy.json/in the way");
  ASSERT_FALSE(write_faults(dir, {}, now));
  EXPECT_TRUE(read_faults(dir, now).value().in_doubt);
  std::filesystem::remove_all(dir / "faults-copy.json");
  ASSERT_TRUE(write_faults(dir, {}, now));
  EXPECT_FALSE(read_faults(dir, now).value().in_doubt);
}

TEST_F(StateFiles, OnlyDraftsAreRemoved) {
  for (const auto* name :
       {"faults.json.aB3xYz", "pause.json.000000", "faults.json", "faults.json.backup", "notes.txt.abcdef"})
    folder.write(name, "");
  remove_drafts(dir);
  EXPECT_THAT(list_folder(dir),
              testing::ElementsAre("faults.json", "faults.json.backup", "notes.txt.abcdef"));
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
