#include "exporter/core/messages/messages.hpp"

#include <gmock/gmock.h>

#include "tests/support/printing.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {
namespace {

template <typename T>
T round_trip(const T& message) {
  const auto text = encode(message);
  const auto decoded = decode(text);
  if (!decoded) throw std::runtime_error(decoded.error().detail);
  EXPECT_EQ(encode(*decoded), text);
  return std::get<T>(*decoded);
}

std::string framed(std::string_view type, std::string_view body) {
  return fmt::format(R"({{"version":{},"type":"{}","body":{}}})", kProtocolVersion, type, body);
}

TEST(Messages, GreetingCarriesAllThatAMeetingIsPlannedFrom) {
  TestNode node("n1", "ports: {rails: {a: mlx5_0}}");
  node.ports[0].subnet = "192.0.2.0/24";
  node.ports[0].port.pkeys = {0xffff, 0x12};
  node.ports[0].port.bond_members = node.ports[0].port.bond_members_up = 2;
  node.ports[1].setup = Problem{Reason::local_setup, "memlock"};
  node.scan().node.set_paused(true);
  Hello sent{"n2", node.view(), WallTime(1'800'000'000'123'456'789ns), UINT64_MAX, {"::1"}};
  sent.node.ports[0].health.standings[1] = Standing::faulted;

  const auto hello = round_trip(sent);
  EXPECT_EQ(std::tie(hello.to, hello.time, hello.members_digest, hello.addresses, hello.node.paused),
            std::tie(sent.to, sent.time, sent.members_digest, sent.addresses, sent.node.paused));
  const auto fields = [](const PortView& p) {
    return std::tie(p.id, p.rail, p.rail_declared, p.link_layer, p.subnet, p.pci_address, p.pkeys,
                    p.bond_members, p.model, p.rate, p.mtu, p.unusable, p.occupied, p.health.standings,
                    p.capacity->data_rate, p.capacity->line_rate, p.capacity->mtu, p.capacity->header_bytes,
                    p.capacity->pcie);
  };
  for (size_t i = 0; i < 2; ++i)
    EXPECT_TRUE(fields(hello.node.ports.at(i)) == fields(sent.node.ports[i])) << i;
}

TEST(Messages, GreetingOfTheLargestNodeFitsAFrame) {
  TestNode node("n1", "", kMaxPorts);
  for (auto& report : node.ports) report.port.pkeys.assign(128, 0xffff);
  const Hello hello{.node = node.scan().view()};
  EXPECT_LE(encode(hello).size(), kMaxMessageSize);
  EXPECT_EQ(round_trip(hello).node.ports.size(), kMaxPorts);
}

TEST(Messages, OfferCarriesAllThatTheOtherEndConnectsWith) {
  Offer sent{.port = {"mlx5_0", 2},
             .spec = {{{1, 0x3fff}, 106, 3, 0x12}, plan_transfer(Rate::gigabits(800), 1, {})},
             .address = {.port = {LinkLayer::ethernet,
                                  {0, parse_address("2001:db8::1").value(), GidType::roce_v2},
                                  0xbfff,
                                  1024,
                                  true,
                                  8,
                                  16},
                         .queue_pairs = {{0xffffff, 7}},
                         .buffer = UINT64_MAX - 1,
                         .rkey = UINT32_MAX}};
  sent.spec.transfer->operation = Operation::send;
  sent.spec.transfer->seed = UINT64_MAX - 2;
  const auto fields = [](const Offer& offer) {
    const auto& path = offer.spec.path;
    const auto& plan = *offer.spec.transfer;
    const auto& port = offer.address.port;
    return std::tie(offer.port, path.flow_labels, path.traffic_class, path.service_level, path.pkey,
                    plan.operation, plan.message_bytes, plan.warm_up_messages, plan.messages,
                    plan.queue_depth, plan.deadline, plan.ack_timeout, plan.seed, port.link_layer, port.gid,
                    port.lid, port.mtu, port.grh_required, port.reads_initiated, port.reads_served,
                    offer.address.buffer, offer.address.rkey, offer.address.queue_pairs.at(0).number,
                    offer.address.queue_pairs.at(0).first_psn);
  };
  EXPECT_TRUE(fields(round_trip(Open{Purpose::retest, {sent}}).offers.at(0)) == fields(sent));
}

TEST(Messages, AnswersKeepProblemsInTheirPlaces) {
  const Problem why{Reason::budget, "spent"};
  const auto opened = round_trip(Opened{{std::unexpected(why), EndpointAddress{.rkey = 9}}});
  EXPECT_EQ(opened.addresses.at(0).error(), why);
  EXPECT_EQ(opened.addresses.at(1).value().rkey, 9);
  const auto connected = round_trip(Connected{{std::nullopt, why}});
  EXPECT_THAT(connected.problems, testing::ElementsAre(std::nullopt, why));
}

TEST(Messages, SmallOnesSurvive) {
  round_trip(Release());
  EXPECT_EQ(round_trip(Reserve{UINT64_MAX}).group, UINT64_MAX);
  EXPECT_TRUE(round_trip(Reserved{true}).granted);
  EXPECT_EQ(round_trip(Finish{.complete = true, .wire_time = 21ms}).wire_time, 21ms);
  EXPECT_TRUE(round_trip(Finished{{.congested = true}}).aftermath.congested);
  const Task task{.responder_port = PortId{"a", 2}};
  EXPECT_EQ(round_trip(Measure{.tasks = {task}}).tasks.at(0).responder_port, task.responder_port);
}

TEST(Messages, EveryKindOfVerdictIsAcceptedByThePeer) {
  TestNode here("n1", "probe: {quiet_period: 0}", 4);
  TestNode there("n2", "probe: {quiet_period: 0}", 4);
  auto probes = here.scan().plan(there.scan());
  for (const size_t i : {0, 1}) {
    probes[i].light_done({.latency = 3us});
    probes[i].transfer_done(transfer_at(probes[i], i == 0 ? 1 : 0.001), {});
  }
  probes[2].light_done({.problem = Problem{Reason::unreachable}});
  probes[3].stop({Reason::lease}, Role::responder);
  for (const auto& probe : probes) {
    const auto& sent = probe.result();
    const auto result = round_trip(Report{{sent}}).results.at(0);
    EXPECT_TRUE(
        std::tie(result.problem, result.caused_by, result.bandwidth, result.expected, result.reached) ==
        std::tie(sent.problem, sent.caused_by, sent.bandwidth, sent.expected, sent.reached));
  }
}

TEST(Messages, FieldsOfANewerNodeAreIgnored) {
  EXPECT_TRUE(
      std::get<Reserved>(decode(framed("reserved", R"({"granted":true,"new":[{}]})")).value()).granted);
}

TEST(Messages, OtherVersionIsNamedAsSuch) {
  const auto decoded = decode(R"({"version":999,"anything":"else"})");
  ASSERT_EQ(reason_of(decoded), "version_mismatch");
  EXPECT_THAT(decoded.error().detail, testing::HasSubstr("speaks protocol 999"));
}

TEST(Messages, JunkIsRefused) {
  for (const std::string& junk :
       {std::string(), std::string("null"), std::string("[]"), std::string("{}"),
        std::string("\xff\0\x01", 3), std::string("GET / HTTP/1.1"), std::string(R"({"version":"1"})"),
        framed("shout", "{}"), framed("hello", "[]"), framed("hello", R"({"to":5})"),
        framed("release", "{}") + "}"}) {
    EXPECT_EQ(reason_of(decode(junk)), "version_mismatch") << junk;
  }
  const auto whole = encode(Hello{.to = "n2"});
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_FALSE(decode(whole.substr(0, size))) << size;
}

TEST(Messages, DeepNestingIsRefusedBeforeItFillsTheStack) {
  const auto decoded = decode(framed("release", std::string(100'000, '[') + std::string(100'000, ']')));
  ASSERT_FALSE(decoded);
  EXPECT_THAT(decoded.error().detail, testing::HasSubstr("nesting"));
}

TEST(Messages, AbsurdValuesAreRefused) {
  const auto port = [](std::string_view fields) {
    return framed("hello", fmt::format(R"({{"node":{{"ports":[{{{}}}]}}}})", fields));
  };
  ASSERT_TRUE(decode(port(R"("capacity":{"data_rate":1e9,"line_rate":1e9,"mtu":1024})")));
  for (const auto& text : {
           port(R"("capacity":{"data_rate":1e9,"line_rate":1e9,"mtu":0})"),
           port(R"("capacity":{"data_rate":1e9,"line_rate":1e9,"mtu":1024,"header_bytes":-1024})"),
           port(R"("capacity":{"data_rate":1e9,"line_rate":1e9,"mtu":1024,"pcie":1})"),
           port(R"("capacity":{"mtu":1024})"),
           port(R"("capacity":{"data_rate":1e9,"mtu":1024})"),
           port(R"("rate":-1)"),
           port(R"("rate":1e300)"),
           port(R"("bond_members":0)"),
           port(R"("mtu":2.6e10)"),
           port(R"("pkeys":[-1.5])"),
           port(R"("bond_members":1000000)"),
           port(R"("occupied":"slow")"),
           port(R"("link_layer":"carrier pigeon")"),
           port(R"("health":{"reach":{"standing":7}})"),
           encode(Hello{.node = {.ports = std::vector<PortView>(kMaxPorts + 1)}}),
           framed("hello", R"({"time":-1})"),
           framed("hello", R"({"time":9223372036854775807})"),
           framed("reserve", R"({"group":1e30})"),
           framed("finish", R"({"wire_time":-1})"),
           framed("finish", R"({"wire_time":9223372036854775807})"),
           framed("opened", R"({"addresses":[{"port":{"gid":["roce_v2","nowhere"]}}]})"),
           framed("measure", R"({"tasks":[{"flow_label":16384}]})"),
           framed("report", R"({"results":[{"reached":true,"transfer":{}}]})"),
           framed("report", R"({"results":[{"problem":{"reason":"flapping"}}]})"),
       }) {
    EXPECT_EQ(reason_of(decode(text)), "version_mismatch") << text.substr(0, 200);
  }
}

TEST(Messages, TextComesOutPrintableAndShort) {
  const Hello sent{.to = "a\n\x1b[2J\xff" + std::string(10'000, 'z')};
  const auto text = std::get<Hello>(decode(encode(sent)).value()).to;
  EXPECT_LE(text.size(), 400);
  EXPECT_TRUE(std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) << text;
}

}  // namespace
}  // namespace fabricprobe
