// libFuzzer targets for the parsers. FUZZ_TARGET chooses one, and FUZZ_CORPUS is a folder that gets its
// seeds.

#include <fstream>

#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/config/settings/topology_file.hpp"
#include "exporter/core/messages/messages.hpp"
#include "exporter/core/sweep/plan.hpp"
#include "exporter/core/sweep/switch_graph.hpp"
#include "exporter/neighbor_reader/lldp.hpp"
#include "exporter/report/node_status/exported_links.hpp"
#include "exporter/report/node_status/metrics.hpp"
#include "probe/base/text.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

constexpr std::string_view kFuzzedCluster = "peers: n[1-4]\nprobe: {quiet_period: 0}";

void insist(bool holds) {
  if (!holds) std::abort();
}

void hostlists(std::string_view text) {
  for (const auto& hosts : {expand_hostlist(text), parse_host_file(text, "hosts")}) {
    if (!hosts || hosts->empty()) continue;
    // A name that was accepted stands for itself.
    insist(hosts->size() <= kMaxNodes && expand_hostlist(hosts->back()) == std::vector{hosts->back()});
  }
}

void selectors(std::string_view text) {
  if (const auto selector = Selector::parse(text))
    insist(!selector->matches("mlx5_0", 1) || selector->matches("mlx5_0"));
  for (const auto& [from, to] : parse_pairs(text, "pairs").value_or(std::vector<CabledPorts>()))
    insist(!from.empty() && from.size() == to.size());
  for (const auto& [device, choice] : parse_affinity(text, "affinity").value_or(GpuPairing()))
    insist(parse_gpu(choice.gpu) == choice.gpu);
}

void rates(std::string_view text) {
  if (const auto rate = parse_rate(text)) insist(rate->bytes_per_second > 0 && parse_rate(to_string(*rate)));
  if (const auto time = parse_duration(text)) insist(*time >= 0s && parse_duration(to_string(*time)));
  if (const auto size = parse_size(text)) insist(parse_size(std::to_string(*size)) == *size);
}

void topology(std::string_view text) {
  if (const auto parsed = parse_topology(text, "topology"))
    insist(parsed->leaf_of("n1") == parsed->leaf_of("N1"));
}

void cabling(std::string_view text) {
  const auto cables = parse_cabling(text, "cabling");
  if (!cables) return;
  if (!cables->cables.empty())
    insist(!CablingPlan::of(*cables, Members({"n1"}), cables->cables.front().node).own.empty());
  if (const auto place = cables->addresses.find("10.0.0.1")) insist(!place->here.name.empty());
  SwitchGraph graph(cables->addresses);
  for (const auto& way : graph.ways()) insist(graph.reach_from(way.to)[way.from].cables <= 1);
}

void lldp(std::string_view text) {
  for (const auto& cable : parse_lldp(text).value_or(std::vector<SeenCable>()))
    insist(cable.end.name == printable(cable.end.name) && is_same_switch(cable.end, cable.end));
}

// Whatever is accepted goes on to the decisions, as it would from a peer.
void messages(std::string_view text) {
  auto message = decode(text);
  if (!message) return;
  insist(decode(encode(*message)).has_value());
  TestNode here("n1", kFuzzedCluster);
  auto& node = here.scan().node;
  const auto meet = [&](const Task& task, const NodeView& peer) {
    node.met(peer, here.now);
    for (auto& probe : plan_meeting(task, node.meeting_rules(here.now), here.view(), peer)) {
      if (!probe.finished()) probe.light_done({});
      if (!probe.finished() && check_limits(probe.spec())) probe.transfer_done({}, {});
      node.observe(probe.result(), Role::initiator, here.now);
    }
  };
  if (const auto* hello = std::get_if<Hello>(&*message))
    meet({.initiator = "n1", .responder = "n2", .transfer = TransferKind()}, hello->node);
  if (const auto* measure = std::get_if<Measure>(&*message)) {
    TestNode peer("n2", kFuzzedCluster);
    for (const auto& task : measure->tasks) meet(task, peer.scan().view());
  }
  if (const auto* report = std::get_if<Report>(&*message)) {
    for (const auto& result : report->results) node.observe(result, Role::responder, here.now);
  }
  node.due(here.now + 5s, WallTime());
  render_metrics({.node = node}, ExportedLinks().rows(node, here.now));
}

std::vector<std::string> message_seeds() {
  TestNode here("n2", kFuzzedCluster);
  TestNode there("n1", kFuzzedCluster);
  auto probe = here.scan().plan(there.scan()).front();
  probe.light_done({});
  probe.transfer_done(transfer_at(probe, 0.5), {});
  const Task task{
      .responder = "n2",
      .ports = {{"mlx5_0", 1}},
      .rail_shift = 1,
      .transfer = TransferKind(),
      .tuning = Tuning{1s, 1024, 10, 1s, 2, 0, Connection::direct, true, true, true, Rate::gigabits(1), 0.5}};
  return {encode(Hello{.node = here.view(), .addresses = {"198.18.0.2"}}),
          encode(Measure{.tasks = {task}}),
          encode(Open{.offers = {{{"mlx5_0", 1}, probe.spec()}}}),
          encode(Report{{probe.result()}}),
          encode(Finish()),
          encode(Opened{{EndpointAddress()}})};
}

struct Target {
  std::string_view name;
  void (*run)(std::string_view);
  std::vector<std::string> seeds;
};

Target choose_target(std::string_view name) {
  const std::vector<Target> targets{
      {"hostlists",
       hostlists,
       {"r[1-2]n[08-10,12]-ib, 10.0.0.[1-2] [fd00::2]", "# hosts\r\nme@n1 slots=8\nn2:8\n",
        R"([{"targets": ["n1:9100", "[fd00::1]:9100"], "labels": {"a": "b"}}])"}},
      {"selectors",
       selectors,
       {"^=mlx5_0:1:3,mlx5_1", "mlx5_0 mlx5_1 mlx5_2,mlx5_3 mlx5_4,mlx5_5",
        "mlx5_0 mlx5_1\nGPU6 0000:1b:00.0"}},
      {"rates", rates, {"400Gb/s", "2.5 Gbps", "50GB/s", "100mbit", "1h30m", "20ms", "64KiB"}},
      {"topology",
       topology,
       {"SwitchName=a Nodes=n[1-4] LinkSpeed=1\nSwitchName=\"b\" \\\n Switches=a",
        "BlockName=b1 Nodes=n1.cluster,n2\nBlockSizes=2,4",
        "- topology: a\n  cluster_default: true\n  tree:\n    switches:\n    - switch: top\n      children: "
        "s\n"
        "    - switch: s\n      nodes: &all n[1-4]\n- topology: b\n  ring: {rings: [{ring: unknown, nodes: "
        "*all}]}",
        "[{topology: a, flat: true}, {topology: b, block: {block_sizes: [2], blocks: [{block: b, nodes: "
        "[n1]}]}},"
        " {topology: c, torus3d: {toruses: [{name: t, regions: [{nodes: n2}]}]}}]"}},
      {"cabling",
       cabling,
       {"Rack 1\nNode;Device;Port;Switch;Switch port\nn1;mlx5_0;1;\"leaf;1\";Eth1/7\n",
        "node,device,switch,switch_port,device_address,switch_address\na,1,b,2,10.0.0.0/31,10.0.0.1\n"}},
      {"lldp",
       lldp,
       {R"({"lldp":[{"interface":[{"name":"eth0","via":"LLDP","chassis":[{"name":[{"value":"a"}]}],)"
        R"("port":[{"id":[{"type":"mac","value":"1"}],"descr":[{"value":"swp1"}]}]}]}]})"}},
      {"messages", messages, message_seeds()},
  };
  const auto target = std::ranges::find(targets, name, &Target::name);
  insist(target != targets.end());
  return *target;
}

Target chosen_target;

}  // namespace
}  // namespace fabricprobe

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  using namespace fabricprobe;
  // NOLINTBEGIN(concurrency-mt-unsafe)
  chosen_target = choose_target(std::getenv("FUZZ_TARGET"));
  for (size_t i = 0; i < chosen_target.seeds.size(); ++i)
    std::ofstream(fmt::format("{}/seed{}", std::getenv("FUZZ_CORPUS"), i)) << chosen_target.seeds[i];
  // NOLINTEND(concurrency-mt-unsafe)
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fabricprobe::chosen_target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
