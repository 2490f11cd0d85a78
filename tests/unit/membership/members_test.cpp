#include "exporter/config/hosts/members.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "exporter/config/hosts/hostlist.hpp"

namespace fabricprobe {
namespace {

TEST(Members, AreInNaturalOrderWithoutRepeats) {
  const Members members({"n10", "n2", "n02", "n2"});
  EXPECT_THAT(members.names(), testing::ElementsAre("n02", "n2", "n10"));
  EXPECT_EQ(members.find("n3"), std::nullopt);
  EXPECT_EQ(members.find("z"), std::nullopt);
}

TEST(Members, TheDigestIsFixed) {
  EXPECT_EQ(Members({"n2", "n1"}).digest(), 0x3d771bb3531ff44U);
  EXPECT_NE(Members({"a", "bc"}).digest(), Members({"ab", "c"}).digest());
  EXPECT_EQ(Members(std::vector<std::string>{}).digest(), Members().digest());
}

TEST(Members, TheOrderWrittenDoesNotMatter) {
  auto hosts = *expand_hostlist("n[0-99],n[00-99],r[1-9]n[1-12].example,192.0.2.[1-30],fd00::[1-30]");
  const Members first(hosts);
  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    std::ranges::shuffle(hosts, random);
    const Members members(hosts);
    ASSERT_EQ(members.digest(), first.digest());
    for (const auto& host : hosts) ASSERT_EQ(members[members.find(host).value()], host);
  }
}

std::string self_among(std::string_view hostlist, std::string host_name) {
  const Members members(*expand_hostlist(hostlist));
  const auto self = find_self(members, {std::move(host_name), {"192.0.2.7", "fd00::7"}});
  if (!self) return self.error();
  return *self ? members[**self] : "nobody";
}

TEST(FindSelf, TriesExactNameThenShortNameThenAddress) {
  EXPECT_EQ(self_among("n1,n1.a,192.0.2.7", "n1.a"), "n1.a");
  EXPECT_EQ(self_among("n1,n1.a", "N1"), "n1");
  EXPECT_EQ(self_among("n1,n10,192.0.2.7", "n1.a."), "n1");
  EXPECT_EQ(self_among("n1.a,n10.a", "n1"), "n1.a");
  EXPECT_EQ(self_among("n2,fd00::7", "n1"), "fd00::7");
  EXPECT_EQ(self_among("n2,192.0.2.7", "(none)"), "192.0.2.7");
}

TEST(FindSelf, DoesNotGuess) {
  EXPECT_EQ(self_among("n1.b,n1.a.b", "n1.a"), "nobody");
  EXPECT_EQ(self_among("192.0.2.1", "192"), "nobody");
  EXPECT_THAT(self_among("n1.a,n1.b", "n1"), testing::HasSubstr("both 'n1.a' and 'n1.b'"));
  EXPECT_THAT(self_among("192.0.2.7,fd00::7", "n1"), testing::HasSubstr("node_name"));
}

}  // namespace
}  // namespace fabricprobe
