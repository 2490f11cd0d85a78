#include <gmock/gmock.h>

#include <random>

#include "exporter/config/settings/config.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

struct Refusal {
  std::string text;
  int line;
  std::string cause;
};

void expect_refusals(const std::vector<Refusal>& cases) {
  for (const auto& [text, line, cause] : cases) {
    SCOPED_TRACE(text.substr(0, 200));
    const auto config = parse_config(text, "f");
    const auto message = config ? "accepted" : config.error();
    EXPECT_THAT(message, testing::StartsWith(fmt::format("f:{}: ", line)));
    EXPECT_THAT(message, testing::HasSubstr(cause));
  }
}

TEST(ConfigErrors, Keys) {
  expect_refusals({
      {"\r\n\r\npeer: n1", 3, "unknown key 'peer'; the nearest known key is 'peers'"},
      {"probe:\r  duraton: 1ms", 2, "under 'probe'; the nearest known key is 'duration'"},
      {"shedule: {}", 1, "nearest known key is 'schedule'"},
      {"ports: {mtu: 4096}", 1, "nearest known key is 'expected_mtu'"},
      {"overrides:\n- node: n1", 2, "nearest known key is 'nodes'"},
      {"slot: 5s", 1, "'slot' belongs under 'schedule'"},
      {"probe: {expected_rat: 1G}", 1, "'expected_rate' belongs under 'ports'"},
      {"probe:\n  key_file: k", 2, "'key_file' belongs at the top level"},
      {"ports: {devices: a}", 1, "'devices' belongs under 'overrides'"},
      {"probe.duration: 1ms", 1, "'duration' belongs under 'probe'"},
      {"schedule: {slot:5s}", 1, "space after the colon"},
      {"ports: {select: mlx5_0,mlx5_1}", 1, "quote that list"},
      {"peers: a\nPeers: b", 2, "repeated key 'peers', first given on line 1"},
      {"probe:\nweb:\nprobe:", 3, "repeated key 'probe'"},
      {"ports:\n  rails:\n    a: x\n    A: y", 4, "repeated key 'a'"},
      {"peers_dns: a\npeers: b", 2, "'peers' cannot go with 'peers_dns' on line 1"},
      {"\nweb: {listen: ':18521'}", 2, "both use port 18521"},
      {"web:\ncontrol: {port: 18520}", 2, "both use port 18520"},
  });
}

TEST(ConfigErrors, Syntax) {
  expect_refusals({
      {"\npeers: [gpu[1-4]]", 2, "quote a hostlist"},
      {"peers: [\n  a,\n  gpu[1-4],\n]", 3, "quote a hostlist"},
      {"overrides:\n- {nodes: gpu[1-4], pkey: 1}", 2, "quote a hostlist"},
      {"web:\n  listen: [::1]:80", 2, "quote"},
      {"peers: a\n---\npeers: b", 2, "second YAML document"},
      {"peers: a\nkey_file: \"k\nlog_level: info\n", 2, "quote on this line"},
      {"\npeers: [a, b\n\n", 2, "not valid YAML"},
      {"web:\n  listen: ':1'\nprobe:\n\tduration: 1ms", 4, "both tabs and spaces"},
      {",", 1, "not valid YAML"},
      {"peers:n1", 1, "space after each colon"},
      {"- n1", 1, "not a list"},
      {"peers: *all", 1, "not valid YAML"},
      {"ports:\n  select: !mlx5_0 mlx5_1", 2, "as a tag"},
      {"ports: {<<: a}", 1, "'<<' takes a map"},
      {"{[a]: b}", 1, "not a word"},
  });
}

TEST(ConfigErrors, Values) {
  expect_refusals({
      {"key_file:\n\npeers: a", 1, "key_file: the value is missing"},
      {"key_file: [a]", 1, "not a list"},
      {"key_file: {a: b}", 1, "expected a value"},
      {"key_file: ~/key", 1, "not expanded"},
      {R"(key_file: "a\nb")", 1, "'a?b' has a control character"},
      {"node_name: a b", 1, "not a host name"},
      {"peers_dns: a:80", 1, "not a host name"},
      {"peers:\n- a\n- b;", 3, "peers: 'b;' is not a host name"},
      {"log_level: loud", 1, "not one of: debug, info, warning, error"},
      {"web: ':80'", 1, "web: expected 'key: value'"},
      {"web: {listen: n1}", 1, "web.listen: 'n1'"},
      {"control: {port: 65536}", 1, "from 1 to 65535"},
      {"schedule: {slot: 5}", 1, "with a unit"},
      {"schedule: {slot: 199ms}", 1, "outside 200ms"},
      {"schedule: {slot: 61m}", 1, "outside"},
      {"probe: {duration: 2s}", 1, "probe.duration: '2s' is outside 1ms to 1s"},
      {"probe: {operations: [write, atomic]}", 1, "'atomic' is not one of"},
      {"probe: {operations: ','}", 1, "nothing but commas"},
      {"probe:\n  operations:", 2, "value is missing"},
      {"probe: {memory: []}", 1, "list is empty"},
      {"probe: {pass_ratio: 90}", 1, "like 0.9 or 90%"},
      {"probe: {pass_ratio: nan}", 1, "not a ratio"},
      {"probe: {max_duty: 0}", 1, "not a ratio"},
      {"probe: {cross_rail: maybe}", 1, "neither true nor false"},
  });
}

TEST(ConfigErrors, Ports) {
  expect_refusals({
      {"ports: {select: []}", 1, "list is empty"},
      {"ports: {select: 'mlx5_0:x'}", 1, "ports.select: "},
      {"ports: {expected_count: -1}", 1, "whole number"},
      {"ports: {expected_rate: 400}", 1, "not a rate"},
      {"ports: {expected_mtu: 128}", 1, "not an RDMA MTU"},
      {"ports: {expected_mtu: 9000}", 1, "network interface, which gives an RDMA MTU of 4096"},
      {"ports: {expected_mtu: 1500}", 1, "RDMA MTU of 1024"},
      {"ports: {expected_mtu: 2044}", 1, "RDMA MTU of 2048"},
      {"ports: {traffic_class: 256}", 1, "0 to 255"},
      {"ports: {service_level: 16}", 1, "0 to 15"},
      {"ports: {pkey: 0x8000}", 1, "not a partition"},
      {"ports: {pkey: 0x10000}", 1, "0 to 65535"},
      {"ports: {gid_index: 1.5}", 1, "whole number"},
      {"ports: {gid_subnet: x}", 1, "ports.gid_subnet: "},
      {"ports: {gid_netdev: 'a,b'}", 1, "one network interface"},
      {"ports: {rails: {a b: x}}", 1, "not a rail name"},
      {"rail_topology_files: {" + std::string(33, 'r') + ": x}", 1, "not a rail name"},
      {"ports: {rails: {a: []}}", 1, "no device"},
      {"ports: {rails: {a: ^x}}", 1, "not an exact device name"},
      {"ports: {rails: {a: 'x:0'}}", 1, "not an exact device name"},
      {"ports:\n  rails:\n    a: x\n    b: x:1", 4, "x is on two rails, 'a' and 'b'"},
      {"overrides:\n  nodes: n1", 1, "expected a list"},
      {"overrides:\n- pkey: 1", 2, "needs 'nodes', 'devices' or both"},
      {"overrides:\n- nodes: []", 2, "list is empty"},
      {"overrides:\n- {devices: a, select: b}", 2, "cannot go with 'devices'"},
      {"overrides:\n- {devices: a, expected_count: 1}", 2, "cannot go with 'devices'"},
  });
}

TEST(ConfigErrors, Limits) {
  std::string aliases = "[&a0 [x, x]";
  std::string overrides = "overrides:";
  for (int i = 1; i < 10; ++i) {
    aliases += fmt::format(", &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]", i, i - 1);
    overrides += "\n- nodes: n[1-65536]";
  }
  expect_refusals({
      {"peers: n[1-999999999]", 1, "limit of 65536 nodes"},
      {"peers: " + aliases + "]", 1, "aliases included"},
      {"peers: &a [*a]", 1, "inside its own anchor"},
      {"peers: " + std::string(10000, '['), 1, "16 levels"},
      {"\n" + std::string(1000000, '{'), 2, "limit of 262144 values"},
      {overrides, 6, "limit of 262144 nodes"},
  });
}

TEST(ConfigErrors, DamagedFilesFailWithAPrintableMessageOrParse) {
  const std::string valid =
      "peers: ['n[1-2]', n3]\nprobe: &p {duration: 5ms}\nports:\n  rails:\n    a: x:1\n"
      "overrides:\n- nodes: n1\n  pkey: 0x7fff\n";
  constexpr std::string_view kDamage = ":,-[]{}&*!|>?%#'\" \t\r\n\x01\xff";
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    auto text = valid;
    for (int i = 0; i <= round % 3; ++i) text[random() % text.size()] = kDamage[random() % kDamage.size()];
    const auto config = parse_config(text, "f");
    if (config) continue;
    ASSERT_TRUE(config.error().starts_with("f:")) << text;
    ASSERT_EQ(config.error(), printable(config.error(), 1000)) << text;
  }
}

}  // namespace
}  // namespace fabricprobe
