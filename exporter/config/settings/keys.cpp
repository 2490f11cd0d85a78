#include "exporter/config/settings/keys.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <stdexcept>

#include "exporter/config/hosts/lines.hpp"
#include "probe/base/descriptor.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMaxKeyFileBytes = 65536;
constexpr size_t kKeyIdBytes = 8;
// Keeps the id apart from every other hash of the key, such as those of TLS.
constexpr std::string_view kKeyIdDomain = "fabricprobe key id v1:";

std::string hex_digits(std::span<const uint8_t> bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

// The error never quotes `text`, which may be a key with one wrong character.
Result<Key> parse_key(std::string_view text) {
  Key key;
  if (text.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) {
    return error("the line has a character that is not a hex digit");
  }
  if (text.size() != 2 * key.bytes.size()) return error("the line has {} hex digits", text.size());
  for (size_t i = 0; i < key.bytes.size(); ++i)
    key.bytes[i] = *parse_number<uint8_t>(text.substr(2 * i, 2), 16);
  return key;
}

}  // namespace

Key Key::generate() {
  Key key;
  if (RAND_priv_bytes(key.bytes.data(), static_cast<int>(key.bytes.size())) != 1) {
    throw std::runtime_error("OpenSSL has no source of randomness");
  }
  return key;
}

std::string Key::hex() const { return hex_digits(bytes); }

std::string Key::id() const {
  std::array<uint8_t, kKeyIdDomain.size() + sizeof(bytes)> input{};
  std::ranges::copy(bytes, std::ranges::copy(kKeyIdDomain, input.begin()).out);
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(input.data(), input.size(), digest.data()) == nullptr) {
    throw std::runtime_error("OpenSSL has no SHA-256");
  }
  return hex_digits(std::span(digest).first(kKeyIdBytes));
}

Result<std::vector<Key>> parse_keys(std::string_view text, std::string_view source) {
  std::vector<Key> keys;
  LineReader lines(text);
  while (const auto line = lines.next_content()) {
    const auto key = parse_key(trim(line->text));
    if (!key) {
      return error(
          "{}:{}: {}; a key is 64 hex digits on a line of its own, as `fabricprobe keygen` writes it", source,
          line->number, key.error());
    }
    if (std::ranges::contains(keys, *key)) continue;
    if (keys.size() == 2)
      return error("{}:{}: a third key; keep one, or two during a rotation", source, line->number);
    keys.push_back(*key);
  }
  if (keys.empty()) return error("{}:1: the file holds no key; copy the cluster's key file over it", source);
  return keys;
}

Result<std::vector<Key>> read_key_file(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;  // read_text_file reports any failure but absence
  const auto status = fs::status(path, ignored);
  if (status.type() == fs::file_type::not_found) {
    if (parse_key(path.filename().string()))
      return error("key_file takes the path of a file, not the key itself");
    return error("{0}: no such key file; run `fabricprobe keygen {0}` once, and copy the file to every node",
                 path.string());
  }
  const auto text = read_text_file(path, kMaxKeyFileBytes);
  if (!text) return pass_on(text);
  if ((status.permissions() & (fs::perms::others_read | fs::perms::others_write)) != fs::perms::none) {
    return error("{0}: every user can read or write this key file; run `chmod o-rw {0}`", path.string());
  }
  return parse_keys(*text, path.string());
}

Result<void> write_new_key_file(const std::filesystem::path& path) {
  const auto text = Key::generate().hex() + "\n";
  std::error_code failure;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), failure);
  if (failure) return error("{}: {}", path.parent_path().string(), failure.message());

  // O_EXCL also refuses a symbolic link, even one that dangles.
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0) {
    const int cause = errno;
    return error("{}: {}", path.string(),
                 cause == EEXIST ? "already exists, and a key is never overwritten" : errno_text(cause));
  }
  if (write_and_sync(file, text)) return {};
  const int cause = errno;
  // A part of a key would block the next attempt.
  ::unlink(path.c_str());
  return error("{}: {}", path.string(), errno_text(cause));
}

}  // namespace fabricprobe
