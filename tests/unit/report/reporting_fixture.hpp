#pragma once

#include <gtest/gtest.h>

#include <map>

#include "exporter/serve/service/routes.hpp"
#include "probe/base/text.hpp"
#include "tests/support/test_node.hpp"

namespace fabricprobe {

// Node n1 of a cluster, and what its web server would answer.
class Reporting : public testing::Test {
 protected:
  // By series, without the prefix.
  using Series = std::map<std::string, double>;

  void join(std::string_view peers, std::string_view operations = "[write]") {
    self.configure(fmt::format("peers: {}\nprobe: {{quiet_period: 0, operations: {}}}", peers, operations));
  }

  // One WRITE on every rail.
  void measure(TestNode& peer, double ratio = 1) {
    for (auto& probe : self.scan().plan(peer.scan())) {
      probe.light_done({.latency = 4us});
      if (!probe.finished()) probe.transfer_done(transfer_at(probe, ratio), {});
      self.node.observe(probe.result(), Role::initiator, self.now);
    }
  }
  void measure(const std::string& name, double ratio = 1) {
    TestNode peer(name, "probe: {quiet_period: 0}");
    measure(peer, ratio);
  }

  HttpResponse get(std::string path, std::map<std::string, std::string> query = {}) {
    overview.now = {self.now, WallTime(1'800'000'000s)};
    return route({std::move(path), std::move(query)}, overview, exported);
  }

  // Also checks what would make Prometheus refuse the scrape.
  Series scrape(std::string_view starting_with = "") {
    const auto body = get("/metrics").body;
    Series all;
    for (const auto line : split(body, "\n")) {
      EXPECT_EQ(printable(line, line.size()), line);
      if (line.starts_with("# HELP ") || line.starts_with("# TYPE ")) continue;
      constexpr std::string_view kPrefix = "fabricprobe_";
      EXPECT_TRUE(line.starts_with(kPrefix)) << line;
      const auto gap = line.rfind(' ');
      const auto value = parse_number<double>(line.substr(gap + 1));
      EXPECT_TRUE(value) << line;
      EXPECT_TRUE(all.emplace(line.substr(kPrefix.size(), gap - kPrefix.size()), value.value_or(0)).second)
          << "twice: " << line;
    }
    std::erase_if(all, [&](const auto& series) { return !series.first.starts_with(starting_with); });
    return all;
  }

  TestNode self{"n1", "peers: n[1-4]\nprobe: {quiet_period: 0}"};
  Overview overview{.node = self.node};
  ExportedLinks exported;
};

}  // namespace fabricprobe
