#include "exporter/config/settings/keys.hpp"

#include <gmock/gmock.h>

#include "tests/support/temp_dir.hpp"

namespace fabricprobe {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

Key key_filled_with(uint8_t byte) {
  Key key;
  key.bytes.fill(byte);
  return key;
}

TEST(Keys, TheIdIsFixedAndGeneratedKeysDiffer) {
  EXPECT_EQ(key_filled_with(0xaa).id(), "b9d8637949ae72d1");
  EXPECT_NE(Key::generate(), Key::generate());
}

TEST(Keys, HexRoundTrips) {
  for (const auto& key : {key_filled_with(0x05), Key::generate()}) {
    EXPECT_EQ(parse_keys(key.hex(), "f"), std::vector{key});
  }
}

TEST(Keys, AreReadHoweverTheyWereSaved) {
  const std::vector both{key_filled_with(0xaa), key_filled_with(0xbb)};
  for (const auto* layout : {"{0}\n{1}\n", "# old\r\n\t{0} \r\n\r\n{1} # new", "{0}\r{1}\r{0}"}) {
    const auto text = fmt::format(fmt::runtime(layout), std::string(64, 'a'), std::string(64, 'B'));
    EXPECT_EQ(parse_keys(text, "f"), both) << layout;
  }
}

TEST(Keys, ErrorsGiveTheLineAndNeverTheKey) {
  const std::string key(64, 'a');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"# none\n", "f:1: the file holds no key"},
      {"\n" + key.substr(1), "f:2: the line has 63 hex digits"},
      {key + key, "f:1: the line has 128 hex digits"},
      {key.substr(1) + "g", "f:1: the line has a character that is not a hex digit"},
      {std::string(64, 'b') + "\n" + std::string(64, 'c') + "\n" + key, "f:3: a third key"},
  };
  for (const auto& [text, message] : cases) {
    const auto keys = parse_keys(text, "f");
    ASSERT_FALSE(keys) << message;
    EXPECT_THAT(keys.error(), testing::StartsWith(message));
    EXPECT_THAT(keys.error(), testing::Not(HasSubstr("aaaa")));
  }
}

TEST(KeyFile, IsPrivateAndNeverOverwritten) {
  const TempDir dir;
  const auto path = dir.path() / "new/folder/key";
  ASSERT_TRUE(write_new_key_file(path));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms(0600));
  const auto keys = read_key_file(path).value();
  EXPECT_THAT(write_new_key_file(path).error(), HasSubstr("already exists"));
  EXPECT_EQ(read_key_file(path), keys);
  EXPECT_THAT(write_new_key_file(path / "below").error(), HasSubstr("Not a directory"));

  fs::create_symlink(dir.path() / "elsewhere", dir.path() / "link");
  EXPECT_FALSE(write_new_key_file(dir.path() / "link"));
}

TEST(KeyFile, MayBeSharedWithAGroupButNotWithEveryone) {
  const TempDir dir;
  const auto path = dir.write("key", "\xEF\xBB\xBF" + Key::generate().hex());
  for (const int mode : {0644, 0602}) {
    fs::permissions(path, fs::perms(mode));
    EXPECT_THAT(read_key_file(path).error(), HasSubstr("chmod o-rw " + path.string()));
  }
  // Kubernetes mounts a secret behind a symbolic link, whose own mode is 0777.
  fs::permissions(path, fs::perms(0440));
  fs::create_symlink(path, dir.path() / "link");
  EXPECT_TRUE(read_key_file(dir.path() / "link"));
}

TEST(KeyFile, AMissingFileSaysHowToMakeOne) {
  const TempDir dir;
  const auto path = dir.path() / "key";
  EXPECT_THAT(read_key_file(path).error(), HasSubstr("fabricprobe keygen " + path.string()));
  EXPECT_EQ(read_key_file(dir.path() / Key::generate().hex()).error(),
            "key_file takes the path of a file, not the key itself");
}

}  // namespace
}  // namespace fabricprobe
