#include "exporter/config/settings/config.hpp"

#include <gmock/gmock.h>

#include "tests/support/temp_dir.hpp"
#include "tests/unit/config/parsed.hpp"

namespace fabricprobe {
namespace {

using testing::ElementsAre;

TEST(Config, NothingMeansDefaults) {
  for (const auto* text : {"", "# none\n", "---\n", "{}", "web:\nprobe: {}\nports:\n  rails:\noverrides:\n",
                           "peers: []\nrail_topology_files:\noverrides: []"}) {
    const auto config = parsed(text);
    EXPECT_TRUE(config.peers.empty());
    EXPECT_EQ(config.slot, 5s);
    EXPECT_THAT(config.probe.operations, ElementsAre(Operation::write));
    EXPECT_EQ(config.ports_for("n1").settings_for({"mlx5_0", 1}), PortSettings());
  }
}

TEST(Config, ReadsTheTopLevel) {
  const auto config = parsed(R"(
node_name: N1.Example.
peers: ["n[1-2]", n3, n1]
key_file: key
topology_file: /etc/slurm/topology.conf
rail_topology_files: {Rail0: rails/0.conf}
state_dir: /run/fp
sysfs_root: /host/sys
log_level: Warning
)");
  EXPECT_EQ(config.node_name, "n1.example");
  EXPECT_THAT(config.peers, ElementsAre("n1", "n2", "n3"));
  EXPECT_EQ(config.key_file, "/etc/fp/key");
  EXPECT_EQ(config.topology_file, "/etc/slurm/topology.conf");
  EXPECT_EQ(config.rail_topology_files.at("rail0"), "/etc/fp/rails/0.conf");
  EXPECT_EQ(config.state_dir, "/run/fp");
  EXPECT_EQ(config.sysfs_root, "/host/sys");
  EXPECT_EQ(config.log_level, LogLevel::warning);
  EXPECT_EQ(parsed("peers: []\npeers_file: hosts").peers_file, "/etc/fp/hosts");
  EXPECT_EQ(parsed("peers_dns: FP.ns.svc.").peers_dns, "fp.ns.svc.");
}

TEST(Config, ReadsTheSections) {
  const auto config = parsed(R"(
web: {listen: "[::1]:9000"}
control: {port: 9001, interfaces: "^docker,veth"}
schedule: {slot: 200ms}
probe: {memory: host, duration: 1s, pass_ratio: 85 %, max_duty: .5, quiet_period: 0, cross_rail: Yes}
)");
  EXPECT_EQ(config.web_listen, (ListenAddress{"::1", 9000}));
  EXPECT_EQ(config.control_port, 9001);
  EXPECT_EQ(config.control_interfaces, Selector::parse("^docker,veth"));
  EXPECT_EQ(config.slot, 200ms);
  EXPECT_THAT(config.probe.memory, ElementsAre(Memory::host));
  EXPECT_EQ(config.probe.duration, 1s);
  EXPECT_DOUBLE_EQ(config.probe.pass_ratio, 0.85);
  EXPECT_DOUBLE_EQ(config.probe.max_duty, 0.5);
  EXPECT_EQ(config.probe.quiet_period, 0s);
  EXPECT_TRUE(config.probe.cross_rail);
  EXPECT_TRUE(parsed("probe: {operations: []}").probe.operations.empty());
}

TEST(Config, EverySpellingGivesTheSameResult) {
  const TempDir dir;
  for (const auto* text : {
           "peers: n[1-2]\nprobe:\n  operations: [read, send]\n",
           "\xEF\xBB\xBF# c\r\n\r\npeers: n1, n2  # c\r\nprobe:  \r\n\t# c\r\n  operations: read,send\r\n",
           "PEERS:\r- N1\r- ' n2 '\rProbe:\r  Operations:\r  - READ\r  - Send\r  - read",
           "peers:\tn[1-2]\t\nprobe:\n\toperations:\n\t\t-\tread\n\t\t- send\n",
           "---\npeers: |\n  n1\n  n2\nprobe: {<<: {operations: write}, operations: 'read send'}\n---\n",
           "peers:\u00a0n[1-2]\nprobe:\n\u00a0 operations: [read,\u00a0send]\u00a0\n",
           R"({"peers": ["n1", "n2"], "probe": {"operations": ["read", "send"]}})",
       }) {
    const auto config = read_config(dir.write("config.yaml", text));
    ASSERT_TRUE(config) << config.error() << "\nin: " << text;
    EXPECT_THAT(config->peers, ElementsAre("n1", "n2")) << text;
    EXPECT_THAT(config->probe.operations, ElementsAre(Operation::read, Operation::send)) << text;
  }
}

TEST(ListenAddress, TakesEachForm) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {":80", ""},       {"80", ""},
      {"*:80", ""},      {"0.0.0.0:80", "0.0.0.0"},
      {"[::]:80", "::"}, {" LocalHost:80 ", "127.0.0.1"}};
  for (const auto& [text, host] : cases)
    EXPECT_EQ(parse_listen_address(text), (ListenAddress{host, 80})) << text;
  for (const auto* text : {"", ":", ":0", ":65536", "192.0.2.1", "::1:80", "[::1]", "n1:80", "http://:80"}) {
    EXPECT_FALSE(parse_listen_address(text)) << text;
  }
}

}  // namespace
}  // namespace fabricprobe
