#include "probe/base/text.hpp"

#include <gmock/gmock.h>

#include "tests/support/temp_dir.hpp"

namespace fabricprobe {
namespace {

using testing::HasSubstr;

TEST(Text, NaturalOrder) {
  std::vector<std::string> hosts{"n10", "n2", "n02", "m", "n", "n2a"};
  std::ranges::sort(hosts, natural_less);
  EXPECT_THAT(hosts, testing::ElementsAre("m", "n", "n02", "n2", "n2a", "n10"));
}

TEST(Text, PrintableDropsControlCharactersAndInvalidUtf8) {
  EXPECT_EQ(printable("a\nb\xff"), "a?b?");
  EXPECT_EQ(printable("abcdef", 3), "abc");
}

TEST(Text, FilesLoseTheirByteOrderMark) {
  const TempDir dir;
  EXPECT_EQ(read_text_file(dir.write("a", "\xEF\xBB\xBFn1\n"), 100), "n1\n");
}

TEST(Text, UnreadableFilesNameTheCause) {
  const TempDir dir;
  EXPECT_THAT(read_text_file(dir.path() / "none", 100).error(), HasSubstr("No such file"));
  EXPECT_THAT(read_text_file(dir.path(), 100).error(), HasSubstr("Is a directory"));
  EXPECT_THAT(read_text_file("/dev/zero", 100).error(), HasSubstr("limit"));
  EXPECT_THAT(read_text_file(dir.write("wide", std::string("n\0", 2)), 100).error(), HasSubstr("UTF-16"));
}

}  // namespace
}  // namespace fabricprobe
