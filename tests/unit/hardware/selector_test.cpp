#include "probe/hardware/selector.hpp"

#include <gmock/gmock.h>

namespace fabricprobe {
namespace {

Selector selector_of(std::string_view text) { return Selector::parse(text).value(); }

TEST(Selector, MatchesAsNcclDoes) {
  struct Case {
    const char* list;
    const char* device;
    int port;
    bool matches;
  };
  for (const auto& [list, device, port, matches] : std::initializer_list<Case>{
           {"", "mlx5_0", 1, true},
           {"^", "mlx5_0", 1, false},
           {"mlx5_1", "mlx5_10", 1, true},
           {"=mlx5_1", "mlx5_10", 1, false},
           {"==mlx5_1", "mlx5_1", 1, true},
           {"^mlx5_1", "mlx5_10", 1, false},
           {"^=mlx5_1", "mlx5_10", 1, true},
           {"mlx4_0:2", "mlx4_0", 1, false},
           {"mlx4_0:2", "mlx4_0", 2, true},
           {"^mlx4_0:2", "mlx4_0", 1, true},
           {"mlx4_0::0:1", "mlx4_0", 2, true},
           {" ^ = mlx5_0 , ,mlx5_1 : 1, ", "mlx5_1", 1, false},
       }) {
    EXPECT_EQ(selector_of(list).matches(device, port), matches) << list << " on " << device << ":" << port;
  }
}

TEST(Selector, KeepsADeviceWhileAnyPortCouldMatch) {
  EXPECT_TRUE(Selector().matches("eth0"));
  EXPECT_TRUE(selector_of("mlx4_0:2").matches("mlx4_0"));
  EXPECT_TRUE(selector_of("^mlx4_0:2").matches("mlx4_0"));
  EXPECT_FALSE(selector_of("^docker,veth").matches("veth12"));
  EXPECT_FALSE(selector_of("ib").matches("eth0"));
}

TEST(Selector, NamesAPortOnlyByItsFullName) {
  EXPECT_TRUE(selector_of("mlx5,mlx5_1").names("mlx5_1", 1));
  EXPECT_FALSE(selector_of("mlx5_1").names("mlx5_10", 1));
  EXPECT_FALSE(selector_of("mlx5_1:2").names("mlx5_1", 1));
  EXPECT_FALSE(selector_of("^mlx5_1").names("mlx5_1", 1));
  EXPECT_FALSE(Selector().names("mlx5_1", 1));
}

TEST(Selector, TakesTheRailFromTheFirstMatch) {
  const auto selector = selector_of("mlx5_0:1:3:9,mlx5_1:-1:-1,mlx5::7");
  EXPECT_EQ(selector.rail("mlx5_0", 1), 3);
  EXPECT_EQ(selector.rail("mlx5_0", 2), 7);
  EXPECT_FALSE(selector.rail("mlx5_1", 1));
  EXPECT_FALSE(selector.rail("rxe0", 1));
}

TEST(Selector, ExplainsMistakes) {
  std::string too_many;
  for (int i = 0; i < 257; ++i) too_many += "a,";
  for (const auto& [list, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"mlx5_0:one", "in 'mlx5_0:one': the port 'one' is not a number"},
           {"mlx5_0:1:x", "the rail 'x'"},
           {"mlx5_0:1:0:0:0", "too many fields"},
           {":1", "name is missing"},
           {"mlx5_*", "no wildcards"},
           {"mlx5_[0-3]", "no wildcards"},
           {"mlx5_0,^mlx5_1", "at the start"},
           {"=^mlx5_0", "in that order"},
           {"mlx5_0 mlx5_1", "commas"},
           {too_many, "limit of 256"},
       }) {
    const auto result = Selector::parse(list);
    ASSERT_FALSE(result) << list;
    EXPECT_THAT(result.error(), testing::HasSubstr(message));
  }
}

}  // namespace
}  // namespace fabricprobe
