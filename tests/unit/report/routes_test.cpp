#include <gmock/gmock.h>

#include "exporter/report/node_status/documents.hpp"
#include "tests/unit/report/reporting_fixture.hpp"

namespace fabricprobe {
namespace {

class Routes : public Reporting {
 protected:
  Json links(std::map<std::string, std::string> query = {}) {
    return Json::parse(get("/api/v1/links", std::move(query)).body);
  }
  static std::string peers_of(const Json& page) {
    std::string peers;
    for (const auto& link : page.at("links")) peers += link.at("peer").get<std::string>() + " ";
    return peers;
  }
};

TEST_F(Routes, HealthDependsOnNeitherPeersNorFabric) {
  EXPECT_EQ(get("/-/healthy").status, 200);
  EXPECT_EQ(get("/-/ready").status, 503);
  self.scan().ports.clear();
  overview.last_scan = self.scan().now;
  EXPECT_EQ(get("/-/healthy").status, 200);
  EXPECT_EQ(get("/-/ready").status, 200);
}

TEST_F(Routes, UnknownPathIsNotFound) {
  for (const auto* path : {"", "/metrics/", "/api/v2/links"}) EXPECT_EQ(get(path).status, 404) << path;
}

TEST_F(Routes, LinkHasTheDocumentedFieldsWithNullForUnknown) {
  EXPECT_EQ(get("/api/v1/links").content_type, "application/json");
  EXPECT_EQ(links().dump(), R"({"links":[],"next":null})");
  measure("n2");
  const auto link = links().at("links").at(0);
  const auto expected =
      Json::parse(R"({"node": "n1", "device": "mlx5_0", "port": 1, "rail": "0", "peer": "n2",
      "peer_device": "mlx5_0", "operation": "write", "memory": "host", "pass": true, "reason": null,
      "blame": null})");
  for (const auto& field : expected.items()) EXPECT_EQ(link.at(field.key()).dump(), field.value().dump());
  for (const auto* name : {"bandwidth_bytes_per_second", "expected_bytes_per_second", "latency_seconds"}) {
    EXPECT_GT(link.at(name).get<double>(), 0) << name;
  }
}

TEST_F(Routes, PagesCoverEveryLinkOnce) {
  join("n[1-12]");
  for (int peer = 2; peer <= 12; ++peer) measure(fmt::format("n{}", peer));
  const auto all = links();
  ASSERT_EQ(all.at("links").size(), 22);
  for (const size_t limit : {1, 3, 22}) {
    std::string paged;
    for (Json next = ""; !next.is_null();) {
      const auto page = links({{"limit", std::to_string(limit)}, {"after", next.get<std::string>()}});
      ASSERT_LE(page.at("links").size(), limit + 1);
      ASSERT_NE(page.at("next").dump(), next.dump());
      paged += peers_of(page);
      next = page.at("next");
    }
    EXPECT_EQ(paged, peers_of(all)) << limit;
  }
}

TEST_F(Routes, PagingGoesOnAfterAPeerThatHasLeft) {
  for (const auto* peer : {"n2", "n3", "n4"}) measure(peer);
  join("n1,n2,n4");
  EXPECT_EQ(peers_of(links({{"after", "n3"}})), "n4 n4 ");
}

TEST_F(Routes, LinksCanBeFilteredByPeerAndByFailure) {
  measure("n2");
  TestNode broken("n3", "");
  pull_cable(broken.scan().ports[0]);
  self.node.observe(self.plan(broken.scan()).front().result(), Role::initiator, self.now);
  EXPECT_EQ(peers_of(links({{"peer", "N2"}})), "n2 n2 ");
  const auto failing = links({{"failing", "true"}});
  ASSERT_EQ(peers_of(failing), "n3 ");
  EXPECT_EQ(failing["links"][0].at("blame").dump(), R"("peer")");
}

TEST_F(Routes, BadQueryIsExplained) {
  for (const auto& [name, value] : {std::pair("limit", "0"),
                                    {"limit", "-1"},
                                    {"limit", "5001"},
                                    {"limit", "ten"},
                                    {"failing", "maybe"},
                                    {"page", "2"}}) {
    const auto response = get("/api/v1/links", {{name, value}});
    EXPECT_EQ(response.status, 400) << name << "=" << value;
    EXPECT_THAT(response.body, testing::HasSubstr(name));
  }
}

TEST_F(Routes, StatusNamesTheFaultAndTheNextStep) {
  pull_cable(self.scan().ports[1]);
  self.scan();
  overview.reload_error = "bad byte \xff";
  const auto status = Json::parse(get("/api/v1/status").body);
  EXPECT_EQ(status.at("ports").at(1).at("state").get<std::string>(), "down");
  ASSERT_EQ(status.at("faults").size(), 1);
  EXPECT_THAT(status["faults"][0].at("summary").get<std::string>(),
              testing::StartsWith("mlx5_1:1 port_down"));
  EXPECT_THAT(status["faults"][0].at("next_step").get<std::string>(), testing::HasSubstr("cable"));
}

}  // namespace
}  // namespace fabricprobe
