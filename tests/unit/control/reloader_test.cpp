#include "exporter/serve/service/reloader.hpp"

#include <gmock/gmock.h>

#include "tests/support/temp_dir.hpp"

namespace fabricprobe {
namespace {

// File times are too coarse to tell two quick writes apart, so each version of a file has another size.
class Reloading : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(write_new_key_file(folder.path() / "key"));
    folder.write("hosts", "n1\nn2\n");
    write_config("");
    ASSERT_EQ(summary(reloader.start()), "2 members, 1 keys");
  }
  void write_config(const std::string& more) const {
    folder.write("config.yaml", "node_name: n1\nkey_file: key\npeers_file: hosts\n" + more);
  }
  void write_dns_config(const std::string& name) const {
    folder.write("config.yaml", "node_name: n1\nkey_file: key\npeers_dns: " + name);
  }
  std::string restart() {
    reloader = Reloader({folder.path() / "config.yaml"}, look_up);
    return summary(reloader.start());
  }
  static std::string summary(const Result<fabricprobe::Setup>& setup) {
    if (!setup) return setup.error();
    return fmt::format("{} members, {} keys", setup->membership.cluster->members().size(),
                       setup->keys.size());
  }
  std::string poll(bool forced = false) {
    const auto setup = reloader.poll(forced, now += 1s);
    return setup ? summary(*setup) : "nothing";
  }
  // What comes of a change once it has settled. It must come once only.
  std::string settle() {
    EXPECT_EQ(poll(), "nothing");
    auto outcome = poll();
    EXPECT_EQ(poll(), "nothing");
    return outcome;
  }

  TempDir folder;
  std::map<std::string, std::vector<std::string>> dns;
  Reloader::LookUp look_up = [this](const std::string& name) -> Reloader::Peers {
    if (!dns.contains(name)) return error("cannot resolve {}", name);
    return dns[name];
  };
  Reloader reloader{{folder.path() / "config.yaml"}, look_up};
  Time now{1h};
};

TEST_F(Reloading, WithoutAChangeHappensOnlyOnRequest) {
  EXPECT_EQ(settle(), "nothing");
  EXPECT_EQ(poll(true), "2 members, 1 keys");
}

TEST_F(Reloading, FollowsTheHostFileAndTheKeyFile) {
  folder.write("hosts", "n[1-5] slots=8\n");
  EXPECT_EQ(settle(), "5 members, 1 keys");
  std::ofstream(folder.path() / "key", std::ios::app) << Key::generate().hex() << '\n';
  EXPECT_EQ(settle(), "5 members, 2 keys");
}

TEST_F(Reloading, FollowsALinkThatIsSwitchedAsInAConfigMap) {
  std::filesystem::create_symlink(folder.write("next/hosts", "n[1-3]"), folder.path() / "link");
  std::filesystem::rename(folder.path() / "link", folder.path() / "hosts");
  EXPECT_EQ(settle(), "3 members, 1 keys");
}

TEST_F(Reloading, WaitsWhileAFileIsStillBeingWritten) {
  for (const auto* text : {"", "n1\n", "n1\nn[2-"}) {
    folder.write("hosts", text);
    EXPECT_EQ(poll(), "nothing");
  }
  folder.write("hosts", "n1\nn[2-9]\n");
  EXPECT_EQ(settle(), "9 members, 1 keys");
}

TEST_F(Reloading, BadFileIsReportedOnceAndItsRepairIsSeen) {
  write_config("probe: {duraton: 5ms}\n");
  EXPECT_THAT(settle(), testing::HasSubstr("config.yaml:4: "));
  write_config("probe: {duration: 5ms}\n");
  EXPECT_EQ(settle(), "2 members, 1 keys");
}

TEST_F(Reloading, EmptiedFileDoesNotEmptyTheCluster) {
  folder.write("hosts", "");
  EXPECT_THAT(settle(), testing::HasSubstr("hosts:1: "));
  folder.write("config.yaml", "");
  EXPECT_THAT(settle(), testing::HasSubstr("config.yaml is empty"));
}

TEST_F(Reloading, ConfigurationWithoutEntriesIsRefusedEveryTime) {
  for (const auto* text : {"\n", "# The cluster\n", "---\n", "{}"}) {
    folder.write("config.yaml", text);
    EXPECT_THAT(settle(), testing::HasSubstr("config.yaml is empty")) << text;
  }
  write_config("");
  EXPECT_EQ(settle(), "2 members, 1 keys");
}

TEST_F(Reloading, ConfigurationThatWasEmptyAtTheStartMayStaySo) {
  folder.write("config.yaml", "");
  ASSERT_EQ(restart(), "0 members, 0 keys");
  EXPECT_EQ(poll(true), "0 members, 0 keys");
  write_config("");
  EXPECT_EQ(settle(), "2 members, 1 keys");
  folder.write("config.yaml", "");
  EXPECT_THAT(settle(), testing::HasSubstr("config.yaml is empty"));
}

TEST_F(Reloading, TopologyMayBeEmptyButNotBecomeSo) {
  for (const auto* key : {"topology_file: topology.conf\n", "rail_topology_files: {a: topology.conf}\n"}) {
    folder.write("topology.conf", "# to come\n");
    write_config(key);
    ASSERT_EQ(restart(), "2 members, 1 keys");
    EXPECT_EQ(poll(true), "2 members, 1 keys");
    folder.write("topology.conf", "SwitchName=leaf Nodes=n[1-2]\n");
    EXPECT_EQ(settle(), "2 members, 1 keys");
    folder.write("topology.conf", "\n");
    EXPECT_THAT(settle(), testing::HasSubstr("topology.conf is empty"));
    write_config("");
    EXPECT_EQ(settle(), "2 members, 1 keys");
  }
}

TEST_F(Reloading, NewDnsNameFailsUntilItResolves) {
  write_dns_config("pods.invalid");
  EXPECT_EQ(settle(), "peers_dns: cannot resolve pods.invalid");
  EXPECT_EQ(poll(true), "peers_dns: cannot resolve pods.invalid");
  dns["pods.invalid"] = {"192.0.2.201", "192.0.2.202", "192.0.2.203"};
  now += 10s;
  EXPECT_EQ(poll(), "nothing");
  now += 10s;
  EXPECT_EQ(poll(), "3 members, 1 keys");
}

TEST_F(Reloading, MorePodsThanDnsCanListAreRefusedOnce) {
  const auto poll_with = [this](int first, int pods) {
    dns["pods.invalid"].clear();
    for (int i = first; i < first + pods; ++i)
      dns["pods.invalid"].push_back(fmt::format("198.18.{}.{}", i / 256, i % 256));
    now += 10s;
    return poll();
  };
  poll_with(0, 4000);
  write_dns_config("pods.invalid");
  EXPECT_EQ(restart(), "4000 members, 1 keys");
  EXPECT_THAT(poll_with(1, 4092), testing::HasSubstr("more addresses than DNS can list"));
  EXPECT_EQ(poll_with(2, 4092), "nothing");
  EXPECT_EQ(poll_with(0, 3), "nothing");
  EXPECT_EQ(poll_with(0, 3), "3 members, 1 keys");
}

TEST_F(Reloading, DnsNameOfTheStartNeedNotResolve) {
  write_dns_config("pods.invalid");
  EXPECT_EQ(restart(), "0 members, 1 keys");
  EXPECT_EQ(poll(true), "0 members, 1 keys");
}

TEST_F(Reloading, FileThatArrivesAfterTheConfigurationIsSeen) {
  write_config("topology_file: topology.conf\n");
  EXPECT_THAT(settle(), testing::HasSubstr("topology.conf"));
  folder.write("topology.conf", "SwitchName=leaf Nodes=n[1-2]\n");
  EXPECT_EQ(settle(), "2 members, 1 keys");
}

TEST_F(Reloading, ControlPortChangesOnlyAtARestart) {
  write_config("control: {port: 2000}\nschedule: {slot: 9s}\n");
  const auto config = reloader.poll(true, now).value().value().config;
  EXPECT_EQ(config.control_port, Config().control_port);
  EXPECT_EQ(config.slot, 9s);
}

}  // namespace
}  // namespace fabricprobe
