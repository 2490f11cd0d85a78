#include "exporter/config/hosts/hostlist.hpp"

#include <gmock/gmock.h>

#include <random>

#include "tests/unit/membership/outcome.hpp"

namespace fabricprobe {
namespace {

using testing::HasSubstr;

TEST(Hostlist, Expands) {
  const TextCases cases{
      {"n1", "n1"},
      {"n[1-3],m5", "n1 n2 n3 m5"},
      {"n[08-10]", "n08 n09 n10"},
      {"n[9-10,007]", "n9 n10 n007"},
      {"r[1-2]n[1,3]-ib.example", "r1n1-ib.example r1n3-ib.example r2n1-ib.example r2n3-ib.example"},
      {"[1-2]a", "1a 2a"},
      {" b ,, a\tb\r\n", "b a b"},
      {"n[ 1 - 2 , 4 ]", "n1 n2 n4"},
      {"GPU_[1].Example.", "gpu_1.example"},
      {"192.0.2.[1-2],[192.0.2.9]", "192.0.2.1 192.0.2.2 192.0.2.9"},
      {"FD00:0:0::01 [fd00::2] fd00::[3-4]", "fd00::1 fd00::2 fd00::3 fd00::4"},
      {"::ffff:192.0.2.1", "192.0.2.1"},
  };
  for (const auto& [text, hosts] : cases) EXPECT_EQ(outcome(expand_hostlist(text)), hosts) << text;
}

TEST(Hostlist, NamesWhatIsWrong) {
  const TextCases cases{
      {" , ", "empty"},
      {"n[1-3", "not closed"},
      {"n[[1]]", "not closed"},
      {"n1]", "no '['"},
      {"n[]", "brackets are empty"},
      {"n[3-1]", "backwards"},
      {"n[a-c]", "not a number"},
      {"n[1-]", "not a number"},
      {"n[1 2]", "not a number"},
      {"n[1-2-3]", "not a number"},
      {"n[0-18446744073709551615]", "18 digits"},
      {"-oProxyCommand", "starts with '-'"},
      {"a;b", "character ';'"},
      {"$(id)", "character '$'"},
      {"n1:22", "character ':'"},
      {"fe80::1%eth0", "not a host name"},
      {"n\x1b[1]", "'n?1' is not a host name or address: it has an invisible"},
      {std::string("192.0.2.1\0x", 11), "invisible"},
      {"a..b", "empty part"},
      {".", "empty part"},
      {std::string(64, 'a'), "longer than 63"},
      {std::string(254, 'a'), "longer than 253"},
      {"gpu [1-2]", "numeric"},
      {"192.0.2.[255-256]", "numeric"},
      {"192.0.2.[01-02]", "leading zeros"},
      {"0x7f000001", "numeric"},
  };
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(outcome(expand_hostlist(text)), HasSubstr(cause)) << text;
}

TEST(Hostlist, RefusesTooManyNodesBeforeExpanding) {
  EXPECT_EQ(expand_hostlist("n[1-65536]")->size(), kMaxNodes);
  // The bad name in front would be reported if anything were expanded.
  for (const auto* text : {"!,n[1-65536]", "!,n[1-999999999]", "!,a[1-300]b[1-300]",
                           "!,a[1-65536]b[1-65536]c[1-65536]d[1-65536]"}) {
    EXPECT_THAT(outcome(expand_hostlist(text)), HasSubstr("limit of 65536")) << text;
  }
}

TEST(Hostlist, ManyBracketsDoNotExhaustTheStack) {
  std::string text = "n";
  for (int i = 0; i < 100000; ++i) text += "[1]";
  EXPECT_THAT(outcome(expand_hostlist(text)), HasSubstr("longer than 253"));
}

TEST(Hostlist, RandomTextFailsPrintablyOrExpandsToAFixedPoint) {
  constexpr std::string_view kAlphabet = "aaN0112[[]]--,.: \xff";
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string text(1 + random() % 9, ' ');
    for (char& c : text) c = kAlphabet[random() % kAlphabet.size()];
    const auto hosts = expand_hostlist(text);
    if (hosts) {
      ASSERT_EQ(expand_hostlist(outcome(hosts)), hosts) << text;
    } else {
      ASSERT_EQ(hosts.error().find('\xff'), std::string::npos) << text;
    }
  }
}

}  // namespace
}  // namespace fabricprobe
